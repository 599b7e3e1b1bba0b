"$ONCEWARD_TOOLS/lint/bin/ruff" check .
"$ONCEWARD_TOOLS/lint/bin/ruff" format --check .
