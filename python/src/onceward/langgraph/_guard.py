import os
import sqlite3
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Literal, TypeVar
from urllib.parse import urlsplit

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel

from onceward._client import Client
from onceward._errors import OncewardError
from onceward._local import LocalSequencer
from onceward._modes import ASYNC, BLOCKING, block_on
from onceward._served import ServedSequencer
from onceward._types import Resource
from onceward.langgraph._calls import Supersteps
from onceward.langgraph._controls import Controls
from onceward.langgraph._guardian import Guardian, saver_of
from onceward.langgraph._internals import Graph
from onceward.langgraph._recast import recast
from onceward.langgraph._retried_tasks import follow_retries
from onceward.langgraph._support import check_support
from onceward.langgraph._tool_calls import follow_tool_calls
from onceward.langgraph._validity import SchemaOption, Validity

AnyGraph = TypeVar("AnyGraph", bound=Graph)

#: How much longer than a call's wait a server may take to reply.
_REPLY_SECONDS = 3600


class _Guarded:
    """Goes before the graph's own class. LangGraph's copies keep their class, and so stay guarded."""

    _onceward: ClassVar[Guardian]
    _onceward_controls: ClassVar[Controls]

    def stream(self: Any, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        chunks: Iterator[Any] = self._onceward.stream(self, input, config, options)
        return chunks

    def astream(self: Any, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        chunks: AsyncIterator[Any] = self._onceward.astream(self, input, config, options)
        return chunks

    def get_state(self: Any, config: RunnableConfig, **options: Any) -> Any:
        return self._onceward.reader(self, config).get_state(config, **options)

    async def aget_state(self: Any, config: RunnableConfig, **options: Any) -> Any:
        return await self._onceward.reader(self, config).aget_state(config, **options)

    def get_state_history(self: Any, config: RunnableConfig, **options: Any) -> Any:
        return self._onceward.reader(self, config).get_state_history(config, **options)

    def aget_state_history(self: Any, config: RunnableConfig, **options: Any) -> Any:
        return self._onceward.reader(self, config).aget_state_history(config, **options)

    def bulk_update_state(self: Any, config: RunnableConfig, supersteps: Supersteps) -> Any:
        return block_on(self._onceward.update(BLOCKING, self, config, supersteps))

    async def abulk_update_state(self: Any, config: RunnableConfig, supersteps: Supersteps) -> Any:
        return await self._onceward.update(ASYNC, self, config, supersteps)


def guard(
    graph: AnyGraph,
    *,
    store: str | os.PathLike[str] | None = None,
    server: str | None = None,
    token: str | None = None,
    name: str | None = None,
    resources: Sequence[Resource[Any]] = (),
    isolation: Literal["snapshot", "read-committed"] | Mapping[str, bool] = "snapshot",
    schema: SchemaOption = None,
    bare_resume: bool = False,
    wait: float = 60,
    lease: float = 15,
) -> AnyGraph:
    """Returns a copy of the graph whose threads keep the Resume Contract. Times are in seconds.

    With `store`, a SQLite path or a postgres:// URL, it starts a sequencer of its own at first use. With `server`, it
    uses that of an `onceward serve`.
    """
    if not isinstance(graph, Pregel) or isinstance(graph, _Guarded):
        raise OncewardError("invalid-argument", "guard() takes a compiled graph, entrypoint or agent, not yet guarded.")
    if not (lease >= 0.05 and wait >= 0):
        raise OncewardError("invalid-argument", "lease must be 0.05 seconds or more, and wait 0 or more.")
    check_support(graph)
    follow_tool_calls(graph)
    follow_retries(graph)
    settings = {
        "name": name or graph.get_name(),
        "resources": [resource.name for resource in resources],
        "isolation": isolation if isinstance(isolation, str) else dict(isolation),
        "bareResume": bare_resume,
        "wait": round(wait * 1000),
    }
    client = _client(saver_of(graph), store, server, token, wait, lease)
    kind = type(graph)
    guardian = Guardian(kind, client, Validity(graph, schema), settings, resources)
    guarded_kind: Any = type(kind.__name__, (_Guarded, kind), {"_onceward": guardian, "__module__": kind.__module__})
    guarded: AnyGraph = recast(graph, guarded_kind)
    guarded_kind._onceward_controls = Controls(guardian, guarded, name is not None)
    return guarded


def controls(graph: Graph) -> Controls:
    """Forks, doubts and the like, for a graph that `guard` returned."""
    if isinstance(graph, _Guarded):
        return graph._onceward_controls
    raise OncewardError("not-guarded", "controls() takes a graph that guard() returned.")


def _client(
    saver: BaseCheckpointSaver[Any], store: Any, server: str | None, token: str | None, wait: float, lease: float
) -> Client:
    if store is not None and server is not None:
        raise OncewardError("invalid-argument", "Pass store or server to guard(), not both: a server has its store.")
    if store is None and (server := server or os.environ.get("ONCEWARD_SERVER")):
        if urlsplit(server).scheme not in ("http", "https") or not urlsplit(server).hostname:
            raise OncewardError("invalid-argument", "server must be the http:// or https:// address of onceward serve.")
        token = token or os.environ.get("ONCEWARD_TOKEN")
        return Client(partial(ServedSequencer, server, token, wait + _REPLY_SECONDS), lease)
    location = os.fspath(store or os.environ.get("ONCEWARD_STORE") or _default_store(saver))
    if location != ":memory:" and "://" not in location:
        location = os.path.abspath(location)
    return Client(partial(LocalSequencer, location, round(lease * 1000)), lease)


def _default_store(saver: BaseCheckpointSaver[Any]) -> str:
    """Every process that shares the saver must share the store, so there is a default only for a local saver."""
    connection = getattr(saver, "conn", None)
    if isinstance(saver, InMemorySaver):
        return ":memory:"
    if isinstance(connection, sqlite3.Connection):
        file = connection.execute("PRAGMA database_list").fetchone()[2]
        return os.path.join(os.path.dirname(file), "onceward.db") if file else ":memory:"
    raise OncewardError(
        "invalid-argument",
        f"The guard needs a store that every process using this {type(saver).__name__} shares. "
        'Pass guard(graph, store="postgres://...") or server=, or set ONCEWARD_STORE.',
    )
