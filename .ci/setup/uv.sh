# The check installs Python subjects with uv when it finds it, which is several times faster than pip.
if [ ! -x "$ONCEWARD_TOOLS/uv/bin/uv" ]; then
  python3 -m venv "$ONCEWARD_TOOLS/uv"
  "$ONCEWARD_TOOLS/uv/bin/pip" install -q uv
fi
