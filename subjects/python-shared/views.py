"""The views of docs/subjects.md."""

from onceward_subject import Json

RUNNING: Json = {"status": "running"}
DONE: Json = {"status": "done"}


def waiting(name: str, ask_id: str | None = None) -> Json:
    return {"status": "waiting", "asks": [{"id": ask_id or name, "name": name}]}
