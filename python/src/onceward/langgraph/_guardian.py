import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, closing
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver

from onceward._client import Client
from onceward._errors import OncewardError
from onceward._local import Json
from onceward._modes import ASYNC, BLOCKING, Mode, block_on
from onceward._types import Resource
from onceward.langgraph._calls import HeldBack, Supersteps, to_call, to_config, to_input, to_update
from onceward.langgraph._inspector import Inspector
from onceward.langgraph._internals import SAVER, TASK, Graph, configurable_of
from onceward.langgraph._pins import Loaded
from onceward.langgraph._reading_saver import ReadingSaver
from onceward.langgraph._recast import recast
from onceward.langgraph._turn_saver import TurnSaver
from onceward.langgraph._validity import Validity


def saver_of(graph: Graph) -> BaseCheckpointSaver[Any]:
    if isinstance(graph.checkpointer, BaseCheckpointSaver):
        return graph.checkpointer
    message = "guard() needs a graph with a checkpointer. Pass one to compile(), and guard the outermost graph."
    raise OncewardError("invalid-argument", message)


def _is_lent(configurable: Json) -> bool:
    """Whether a guarded graph is calling this one as a subgraph, and so owns the thread already."""
    if isinstance(saver := configurable.get(SAVER), TurnSaver) and str(configurable.get("thread_id")) != saver.thread:
        raise OncewardError(
            "not-guarded",
            "A guarded graph was called with a node's config and a thread id of its own. LangGraph would run it as a "
            "subgraph, which nothing guards under that id. Leave the id out, or pass a new config.",
        )
    if isinstance(saver, ReadingSaver):
        return True
    if saver is None and TASK not in configurable:
        return False
    message = "A guarded graph was called inside a graph that is not guarded. Guard the outermost graph."
    raise OncewardError("not-guarded", message)


class Guardian:
    """Runs, reads and updates the threads of one guarded graph."""

    def __init__(
        self, kind: type, client: Client, validity: Validity, settings: Json, resources: Sequence[Resource[Any]]
    ) -> None:
        self.client = client
        self.settings = settings
        self._kind = kind
        self._validity = validity
        self._resources = resources

    def inspector(self, graph: Graph) -> Inspector:
        return Inspector(saver_of(graph), graph, self._validity)

    def reader(self, graph: Graph, config: RunnableConfig) -> Any:
        lent = _is_lent(configurable_of(graph, config))
        return self._plain(graph, None if lent else ReadingSaver(self.client, self.inspector(graph)))

    def stream(self, graph: Graph, input: Any, config: RunnableConfig | None, options: Json) -> Iterator[Any]:
        if not (saver := block_on(self._begin(BLOCKING, graph, config, input))):
            yield from self._plain(graph).stream(input, config, **options)
            return
        held = HeldBack(bool(options.get("subgraphs")))
        try:
            with closing(self._start(graph, "stream", saver, input, config, options)) as chunks:
                yield from (chunk for chunk in chunks if not held.takes(chunk))
        except BaseException as error:
            block_on(saver.finish(BLOCKING, error))
            raise
        block_on(saver.finish(BLOCKING, None))
        yield from held.chunks

    async def astream(
        self, graph: Graph, input: Any, config: RunnableConfig | None, options: Json
    ) -> AsyncIterator[Any]:
        if not (saver := await self._begin(ASYNC, graph, config, input)):
            async with aclosing(self._plain(graph).astream(input, config, **options)) as chunks:
                async for chunk in chunks:
                    yield chunk
            return
        saver.loop = asyncio.get_running_loop()
        held = HeldBack(bool(options.get("subgraphs")))
        try:
            async with aclosing(self._start(graph, "astream", saver, input, config, options)) as chunks:
                async for chunk in chunks:
                    if not held.takes(chunk):
                        yield chunk
        except BaseException as error:
            await saver.finish(ASYNC, error)
            raise
        await saver.finish(ASYNC, None)
        for chunk in held.chunks:
            yield chunk

    async def update(self, mode: Mode, graph: Graph, config: RunnableConfig, supersteps: Supersteps) -> Any:
        saver = await self._begin(mode, graph, config, supersteps, update=True)
        try:
            updated = await mode.method(self._plain(graph, saver), "bulk_update_state", config, supersteps)
        except BaseException as error:
            if saver:
                await saver.finish(mode, error)
            raise
        if saver:
            await saver.finish(mode, None)
        return updated

    async def _begin(
        self, mode: Mode, graph: Graph, config: RunnableConfig | None, input: Any, update: bool = False
    ) -> TurnSaver | None:
        """Takes the thread, unless the calling graph has it."""
        if _is_lent(configurable := configurable_of(graph, config)):
            return None
        inspector, loaded = self.inspector(graph), Loaded()
        call = to_update(configurable, input) if update else to_call(inspector, input, configurable)
        callbacks = {**inspector.callbacks(mode), **loaded.callbacks(mode, self._resources)}
        handle = self.client.open()
        try:
            plan = await handle.call(mode, "begin", {"call": call, "settings": self.settings}, callbacks)
        except BaseException:
            handle.close()
            raise
        return TurnSaver(self.client, inspector, handle, call, plan, loaded)

    def _start(self, graph: Graph, method: str, saver: TurnSaver, input: Any, config: Any, options: Json) -> Any:
        # A step starts only once the checkpoint before it is named.
        options = {**options, "durability": "sync"}
        options.pop("checkpoint_during", None)
        plain = self._plain(graph, saver)
        # A checkpoint may also be named by `with_config`.
        plain.config = to_config(plain.config, saver.plan, saver.thread)
        return getattr(plain, method)(
            to_input(saver.inspector, saver.plan, input), to_config(config, saver.plan, saver.thread), **options
        )

    def _plain(self, graph: Graph, saver: ReadingSaver | None = None) -> Any:
        """The graph as LangGraph made it. The user's keeps its own checkpointer, and one call sees this with ours."""
        plain = recast(graph, self._kind)
        plain.checkpointer = saver or graph.checkpointer
        return plain
