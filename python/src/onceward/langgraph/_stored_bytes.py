"""A digest covers the bytes that the saver stores, never the objects that it revives from them.

Those change when a class gets a new default, and a parked thread must outlive an upgrade.
"""

import functools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from onceward.langgraph._recast import recast
from onceward.langgraph._values import digest


class Traffic:
    """The objects that passed through the saver's serializer during one call, with their stored form."""

    def __init__(self) -> None:
        #: By identity. The bytes are None if one object was stored in two ways.
        self._objects: dict[int, tuple[Any, bytes | None]] = {}
        self._checkpoints: dict[str, bytes] = {}
        #: Whether the serializer failed to load something.
        self.unreadable = False

    def add(self, value: Any, stored: bytes) -> None:
        _, earlier = self._objects.get(id(value), (value, stored))
        self._objects[id(value)] = (value, stored if earlier == stored else None)
        if isinstance(value, dict) and "channel_values" in value and isinstance(value.get("id"), str):
            self._checkpoints[value["id"]] = stored

    def of_checkpoint(self, checkpoint_id: str) -> str | None:
        """Some savers store a checkpoint as one value, and others store each channel."""
        stored = self._checkpoints.get(checkpoint_id)
        return None if stored is None else digest(stored)

    def of(self, value: Any) -> str | None:
        if value is None or isinstance(value, str | bool):
            return json.dumps(value)
        if isinstance(value, int | float):
            # PostgreSQL's saver keeps numbers as JSON, where 1e22 comes back as an integer.
            return repr(float(value) + 0) if abs(value) < 1e308 else str(value)
        _, stored = self._objects.get(id(value), (None, None))
        return None if stored is None else digest(stored)


_listening: ContextVar[Traffic | None] = ContextVar("onceward_traffic", default=None)


class _Tap:
    """Goes before the serializer's own class, so that it survives LangGraph's copies and checks of the serializer."""

    def dumps_typed(self, value: Any) -> tuple[str, bytes]:
        stored: tuple[str, bytes] = super().dumps_typed(value)  # type: ignore[misc]
        if traffic := _listening.get():
            traffic.add(value, bytes(stored[1]))
        return stored

    def loads_typed(self, stored: tuple[str, bytes]) -> Any:
        traffic = _listening.get()
        try:
            value = super().loads_typed(stored)  # type: ignore[misc]
        except Exception:
            if traffic:
                traffic.unreadable = True
            raise
        if traffic:
            traffic.add(value, bytes(stored[1] or b""))
        return value


@functools.cache
def _tapped(kind: type) -> type:
    return type(kind.__name__, (_Tap, kind), {})


def tap(saver: BaseCheckpointSaver[Any]) -> None:
    """Gives the saver a copy of its serializer that can be listened to. What it stores and loads stays the same."""
    if not isinstance(saver.serde, _Tap):
        kind: type = type(saver.serde)
        saver.serde = recast(saver.serde, _tapped(kind))


@contextmanager
def listen() -> Iterator[Traffic]:
    traffic = Traffic()
    token = _listening.set(traffic)
    try:
        yield traffic
    finally:
        _listening.reset(token)
