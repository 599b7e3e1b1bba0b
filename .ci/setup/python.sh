if [ ! -x "$ONCEWARD_TOOLS/lint/bin/mypy" ]; then
  python3 -m venv "$ONCEWARD_TOOLS/lint"
  "$ONCEWARD_TOOLS/lint/bin/pip" install -q ruff mypy
fi
