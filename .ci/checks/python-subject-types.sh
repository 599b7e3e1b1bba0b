# Each adapter is a program of its own. Their frameworks are installed only when a check needs them, so are untyped here.
for subject in langgraph-py llamaindex-py crewai pydantic-graph autogen; do
  MYPYPATH=subjects/helpers:subjects/python-shared "$ONCEWARD_TOOLS/lint/bin/mypy" --strict --python-version 3.10 \
    --ignore-missing-imports --allow-subclassing-any --allow-untyped-decorators --no-warn-unused-ignores \
    --no-warn-return-any "subjects/$subject"/*.py
done
