npx tsc -p subjects
"$ONCEWARD_TOOLS/lint/bin/mypy" --strict subjects/helpers
