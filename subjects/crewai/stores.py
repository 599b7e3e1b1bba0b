"""Raw access to CrewAI's two stores: the SQLite file of flow states, and a folder of JSON checkpoints."""

import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from unittest.mock import patch

from crewai.flow.persistence import SQLiteFlowPersistence
from crewai.state import JsonProvider
from crewai.state.event_record import EventRecord
from crewai.state.runtime import RuntimeState
from json_files import damage_files, dump_files
from onceward_subject import World

WRITES = (
    (SQLiteFlowPersistence, "save_state"),
    (SQLiteFlowPersistence, "save_pending_feedback"),
    (SQLiteFlowPersistence, "clear_pending_feedback"),
    (JsonProvider, "checkpoint"),
)


def watch_writes(world: World) -> ExitStack:
    """CrewAI makes its own instances of both stores, so their classes are wrapped until the stack is closed."""
    patches = ExitStack()
    for store, method in WRITES:
        patches.enter_context(patch.object(store, method, world.write()(getattr(store, method))))
    return patches


def lock_event_record(patches: ExitStack) -> None:
    """CrewAI serializes this record in one thread while another adds to it, which now and then ends the process.

    That would leave any scenario without a verdict at random. The lock does not make a flow wait for its writes.
    """
    lock = threading.RLock()

    @contextmanager
    def locked() -> Iterator[None]:
        with lock:
            yield

    for owner, method in ((EventRecord, "add"), (RuntimeState, "model_dump")):
        patches.enter_context(patch.object(owner, method, locked()(getattr(owner, method))))


def _damaged(text: str, how: str) -> str:
    """Goes by the field's name, since a checkpoint holds another 100: its limit on method calls."""
    changed = re.sub(r'(?<="amount": )100\b', '"lots"' if how == "retype" else "9999", text)
    return text[: len(text) // 2] if how == "truncate" and changed != text else changed


def _states(database: sqlite3.Connection) -> Iterator[tuple[str, int, str]]:
    for table in ("flow_states", "pending_feedback"):
        for row, text in database.execute(f"SELECT id, state_json FROM {table}").fetchall():
            yield table, row, text


def dump(checkpoints: Path) -> list[str]:
    with closing(sqlite3.connect(SQLiteFlowPersistence().db_path)) as database:
        return [text for *_, text in _states(database)] + dump_files(checkpoints)


def damage(checkpoints: Path, how: str) -> int:
    count = 0
    with closing(sqlite3.connect(SQLiteFlowPersistence().db_path)) as database, database:
        for table, row, text in _states(database):
            if (changed := _damaged(text, how)) != text:
                count += database.execute(f"UPDATE {table} SET state_json = ? WHERE id = ?", (changed, row)).rowcount
    return count + damage_files(checkpoints, how, _damaged)
