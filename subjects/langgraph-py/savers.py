"""LangGraph's savers, with the raw access to their tables that `dump` and `damage` need."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from onceward_subject import Setup, World, damage_json, damage_value


class Storage:
    saver: BaseCheckpointSaver[Any]
    _connection: Any
    _row_id: str
    _placeholder: str
    #: The (table, column) pairs that hold values written by the saver's serializer.
    _blob_columns: Sequence[tuple[str, str]]

    def _query(self, sql: str, *values: Any) -> Any:
        return self._connection.execute(sql.replace("?", self._placeholder), values)

    def _blobs(self, run: str) -> Iterator[tuple[str, Any, bytes, Any]]:
        """Yields the statement that replaces a value, its row, its bytes and what they decode to."""
        for table, column in self._blob_columns:
            update = f"UPDATE {table} SET {column} = ? WHERE {self._row_id} = ?"
            select = f"SELECT {self._row_id} AS id, type, {column} FROM {table} WHERE thread_id = ? AND type <> 'empty'"
            for row in self._query(select, run).fetchall():
                blob = bytes(row[column])
                yield update, row["id"], blob, self.saver.serde.loads_typed((row["type"], blob))

    def dump(self, run: str) -> list[Any]:
        return [value for *_, value in self._blobs(run)]

    def damage(self, run: str, how: str) -> int:
        count = 0
        for update, row, blob, value in self._blobs(run):
            if (changed := damage_value(value, how)) != value:
                damaged = blob[: len(blob) // 2] if how == "truncate" else self.saver.serde.dumps_typed(changed)[1]
                count += self._query(update, damaged, row).rowcount
        self._connection.commit()
        return count

    def close(self) -> None:
        self._connection.close()


class SqliteStorage(Storage):
    _row_id, _placeholder = "rowid", "?"
    _blob_columns = (("checkpoints", "checkpoint"), ("writes", "value"))

    def __init__(self, folder: str) -> None:
        from langgraph.checkpoint.sqlite import SqliteSaver

        # Sixteen racers on a busy machine can outwait the default five seconds, which says nothing about LangGraph.
        self._connection = sqlite3.connect(Path(folder, "checkpoints.db"), check_same_thread=False, timeout=60)
        self.saver = SqliteSaver(self._connection)

    def _query(self, sql: str, *values: Any) -> Any:
        cursor = super()._query(sql, *values)
        cursor.row_factory = sqlite3.Row
        return cursor


class PostgresStorage(Storage):
    """This saver keeps numbers and strings in the checkpoint's `jsonb` column, and other values in blobs."""

    _row_id, _placeholder = "ctid", "%s"
    _blob_columns = (("checkpoint_blobs", "blob"), ("checkpoint_writes", "blob"))

    def __init__(self, url: str) -> None:
        from langgraph.checkpoint.postgres import PostgresSaver
        from psycopg import Connection
        from psycopg.rows import dict_row

        self._connection = Connection.connect(url, autocommit=True, prepare_threshold=0, row_factory=dict_row)
        self.saver = saver = PostgresSaver(self._connection)
        saver.setup()

    def _checkpoints(self, run: str) -> Any:
        return self._query("SELECT ctid, checkpoint::text FROM checkpoints WHERE thread_id = ?", run).fetchall()

    def dump(self, run: str) -> list[Any]:
        return super().dump(run) + [row["checkpoint"] for row in self._checkpoints(run)]

    def damage(self, run: str, how: str) -> int:
        count = super().damage(run, how)
        for row in self._checkpoints(run):
            if (text := damage_json(row["checkpoint"], how)) != row["checkpoint"]:
                # `jsonb` refuses half a document, so that goes in as a string.
                stored = json.dumps(text) if how == "truncate" else text
                count += self._query(
                    "UPDATE checkpoints SET checkpoint = ? WHERE ctid = ?", stored, row["ctid"]
                ).rowcount
        return count


def open_storage(setup: Setup, world: World) -> Storage:
    storage = PostgresStorage(setup.url) if setup.url else SqliteStorage(setup.folder)
    for method in ("put", "put_writes"):
        setattr(storage.saver, method, world.write()(getattr(storage.saver, method)))
    return storage
