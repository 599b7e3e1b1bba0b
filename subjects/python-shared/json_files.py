"""JSON files as a store: the one that adapters supply to a framework that has none, and raw access for the check."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from onceward_subject import Json, World, damage_json


def dump_files(folder: Path) -> list[str]:
    return [path.read_text() for path in folder.rglob("*.json")]


def damage_files(folder: Path, how: str, edit: Callable[[str, str], str] = damage_json) -> int:
    count = 0
    for path in folder.rglob("*.json"):
        text = path.read_text()
        if (damaged := edit(text, how)) != text:
            path.write_text(damaged)
            count += 1
    return count


class Snapshots:
    """Each run's latest snapshot with the view that it stood at, and a copy from each ask, for forks.

    A write is atomic. There is no lock, claim or checksum, since those would be the adapter's merit.
    """

    def __init__(self, folder: str, world: World) -> None:
        self.folder = Path(folder)
        self._world = world

    def exists(self, run: str) -> bool:
        return self._path(run).exists()

    def load(self, run: str, at: str | None = None) -> tuple[Any, Json]:
        record = json.loads(self._path(run, at).read_text())
        return record["snapshot"], record["view"]

    def save(self, run: str, snapshot: Any, view: Json) -> Json:
        text = json.dumps({"snapshot": snapshot, "view": view}, default=str)
        draft = self.folder / f"draft-{os.getpid()}"
        with self._world.write():
            for at in [*(ask["id"] for ask in view.get("asks", [])), None]:
                draft.write_text(text)
                draft.replace(self._path(run, at))
        return view

    def _path(self, run: str, at: str | None = None) -> Path:
        return self.folder / (f"{run}@{at}.json" if at else f"{run}.json")
