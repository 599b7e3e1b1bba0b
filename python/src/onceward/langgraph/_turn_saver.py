import asyncio
import builtins
import contextlib
import math
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import ChannelVersions, Checkpoint, CheckpointTuple
from langgraph.constants import START

from onceward._client import Client, Handle, present
from onceward._effects import outlasted
from onceward._local import Json
from onceward._modes import ASYNC, BLOCKING, Mode, block_on
from onceward._pins import Loaded
from onceward.langgraph import _internals as internals
from onceward.langgraph._callees import Callees
from onceward.langgraph._inspector import Inspector
from onceward.langgraph._internals import COMMAND_TASK, RESUME, Write, address_in
from onceward.langgraph._reading_saver import ReadingSaver, thread_in
from onceward.langgraph._stamps import stamped


class TurnSaver(ReadingSaver):
    """The saver that LangGraph gets for one turn. Each checkpoint is checked, stored, and then named in the log."""

    def __init__(self, client: Client, inspector: Inspector, handle: Handle, call: Json, plan: Json, loaded: Loaded):
        super().__init__(client, inspector)
        self.handle = handle
        self.plan = plan
        self.loaded = loaded
        self.callees = Callees()
        #: Whether a call of the tool with this name is an effect.
        self.is_effect: Callable[[str], bool] | None = None
        #: For the interrupts that it stopped at, once it has finished.
        self.shown_ids: internals.ShownIds = {}
        #: The event loop that an async graph runs on.
        self.loop: asyncio.AbstractEventLoop | None = None
        self.thread = call["thread"]
        self._for_running = call["kind"] != "update"
        self._lock = threading.Lock()
        #: Namespaces whose graphs keep checkpoints.
        self._opened: set[str] = set()
        #: By a checkpoint's id. Each is done once the log has it, or the turn has stopped.
        self._named: dict[str, Future[None]] = {}
        #: For each namespace, its head's parent and state.
        self._states: dict[str, tuple[str | None, Json]] = {}
        self._stops: dict[str, Json] = {}
        self._written: set[tuple[str, str | None]] = set()
        self._command_stored = False

    def put(self, config: RunnableConfig, checkpoint: Checkpoint, metadata: Any, new_versions: ChannelVersions) -> Any:
        return block_on(self._put(BLOCKING, config, checkpoint, metadata, new_versions))

    async def aput(self, config: RunnableConfig, checkpoint: Checkpoint, metadata: Any, new_versions: Any) -> Any:
        return await self._put(ASYNC, config, checkpoint, metadata, new_versions)

    def put_writes(self, config: RunnableConfig, writes: Sequence[Write], task_id: str, task_path: str = "") -> None:
        block_on(self._put_writes(BLOCKING, config, writes, task_id, task_path))

    async def aput_writes(self, config: RunnableConfig, writes: Any, task_id: str, task_path: str = "") -> None:
        await self._put_writes(ASYNC, config, writes, task_id, task_path)

    def get_next_version(self, current: Any, channel: None) -> Any:
        """With the epoch as a fraction, what a dead owner left under a version never stands in for a later value."""
        version = self.inner.get_next_version(math.floor(current) if isinstance(current, float) else current, channel)
        return float(f"{version}.{self.plan['epoch']}1") if isinstance(version, int) else version

    async def when_named(self, mode: Mode, config: RunnableConfig) -> bool:
        """Waits until the checkpoints that a task runs from are named. False if one of its graphs keeps none."""
        places: dict[str, str] = config["configurable"]["checkpoint_map"]
        # A task of the functional API lists its graph's checkpoint again, under its caller's namespace.
        kept = {checkpoint for ns, checkpoint in places.items() if ns in self._opened}
        if thread_in(config) != self.thread or kept != set(places.values()):
            return False
        for naming in [self._naming(checkpoint) for checkpoint in kept]:
            self.raise_if_stopped()
            await mode.wait(naming)
        self.raise_if_stopped()
        return True

    def raise_if_stopped(self) -> None:
        if self.handle.stopped:
            raise self.handle.stopped

    async def finish(self, mode: Mode, error: BaseException | None) -> None:
        """Gives the thread up, and raises what stopped the turn, if something did."""
        await mode.to_the_end(self._finish(mode, error))

    async def _finish(self, mode: Mode, error: BaseException | None) -> None:
        handle = self.handle
        await handle.drain(mode)
        # A node that fails cancels the calls of the others, and its error is the one to report.
        own_error_counts = error is not None and handle.interrupted
        cut_off = isinstance(error, asyncio.CancelledError | GeneratorExit | KeyboardInterrupt)
        error = handle.stopped or error
        said = error and present(name=type(error).__name__, message=str(error)[:2000], code=_code_of(error))
        written = [{"ns": ns, "id": checkpoint} for ns, checkpoint in self._written]
        ending = present(stops=[*self._stops.values()], written=written, commandStored=self._command_stored, error=said)
        try:
            if not handle.interrupted:
                self.shown_ids = await handle.call(
                    mode, "finish", {**ending, "cutOff": cut_off}, self.inspector.callbacks(mode)
                )
        finally:
            handle.close()
            self._wake_all()
            if not own_error_counts:
                self.raise_if_stopped()

    async def _get_tuple(self, mode: Mode, config: RunnableConfig) -> CheckpointTuple | None:
        if thread_in(config) != self.thread:
            return await super()._get_tuple(mode, config)
        ns, checkpoint = address_in(config)
        if self._open(config) and not ns and not checkpoint:
            found = self.inspector.take_tuple(ns, checkpoint := self.plan.get("head"))
            if not found and checkpoint:
                found = await self._load(mode, ns, checkpoint)
        else:
            found = await self._load(mode, ns, checkpoint)
        if not found:
            return None
        self._mark_named(found.checkpoint["id"])
        self._states[ns] = (None, dict(found.checkpoint["channel_values"]))
        # A bare answer from before the guard would go to any interrupt, and a command sent again would apply twice.
        resent = not ns and "command" in self.plan
        writes = [w for w in found.pending_writes or () if w[0] != COMMAND_TASK or not (resent or w[1] == RESUME)]
        return found._replace(pending_writes=writes)

    async def _load(self, mode: Mode, ns: str, checkpoint: str | None) -> CheckpointTuple | None:
        args = present(ns=ns, id=checkpoint, forRunning=self._for_running, callee=self.callees.subgraph_at(ns))
        return self.inspector.take_tuple(ns, await self.handle.call(mode, "load", args, self.inspector.callbacks(mode)))

    async def _list(self, mode: Mode, config: Any, *args: Any, **options: Any) -> builtins.list[CheckpointTuple]:
        if thread_in(config) == self.thread:
            self._open(config)
        found = await super()._list(mode, config, *args, **options)
        for each in found:
            self._mark_named(each.checkpoint["id"])
        return found

    async def _lineage(self, mode: Mode, thread: str) -> Any:
        own = thread == self.thread
        return await (self.handle.call(mode, "own-lineage", {}) if own else super()._lineage(mode, thread))

    async def _put(
        self, mode: Mode, config: RunnableConfig, checkpoint: Checkpoint, metadata: Any, changed: Any
    ) -> Any:
        # A node may call a graph under another thread id, which this turn does not own.
        if thread_in(config) != self.thread:
            return await mode.method(self.inner, "put", config, checkpoint, metadata, changed)
        ns, parent = address_in(config)
        with self._writing():
            self.inspector.validity.check_state(ns, checkpoint["channel_values"])
            self._states[ns] = (parent, checkpoint["channel_values"])
            await self._hold(mode)
            stored, named = await self.inspector.put(
                mode, config, stamped(checkpoint, self.handle.stamp), metadata, changed
            )
            self.raise_if_stopped()
            # No node runs from the checkpoint of an input or of the end, so it needs no round trip of its own.
            leads_nowhere = not ns and set(named["next"]) <= {START}
            if leads_nowhere and self.plan.get("namesMayWait") and not self.handle.unnamed:
                self.handle.unnamed = named
            else:
                await self.handle.call(mode, "name", named)
        self._mark_named(checkpoint["id"])
        self._written.discard((ns, parent))
        return stored

    async def _put_writes(self, mode: Mode, config: RunnableConfig, writes: Any, task: str, path: str) -> None:
        if thread_in(config) != self.thread:
            await mode.method(self.inner, "put_writes", config, writes, task, path)
            return
        ns, checkpoint = address_in(config)
        described = internals.describe_task(task, writes)
        with self._writing():
            if described["finished"] and not described["failed"]:
                self._refuse_if_gave_up(task)
            parent, state = self._states.get(ns, (None, {}))
            # If the checkpoint that they lead to came first, it has been checked with them in it.
            if checkpoint != parent and internals.ERROR not in dict(writes):
                self.inspector.validity.check_writes(ns, state, writes)
            await self._hold(mode)
            await mode.method(self.inner, "put_writes", config, writes, task, path)
        if task == COMMAND_TASK:
            self._command_stored |= not ns
        elif described["finished"]:
            self._written.add((ns, checkpoint))
        elif described["interrupts"]:
            name = re.match("~__pregel_pull, (.*)", path)
            self._stops[task] = present(**described, ns=ns, id=checkpoint, path=path, name=name and name[1])

    def _refuse_if_gave_up(self, task: str) -> None:
        """Its output says nothing of that effect. A model that was told of a timeout would call its tool again."""
        for call, _ in self.handle.given_up:
            if call["task"].startswith(task) or any(task in callee["id"] for callee in call["callees"]):
                raise outlasted(f"A node of thread {self.thread!r} ended after it cancelled effect {call['name']!r}")

    async def _hold(self, mode: Mode) -> None:
        self.raise_if_stopped()
        if not self.handle.fresh:
            await self.handle.call(mode, "hold", {})

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """A write that fails stops the turn, so that nothing is built on it."""
        try:
            yield
        except BaseException as error:
            self.handle.stop(error)
            self._wake_all()
            raise

    def _open(self, config: RunnableConfig) -> bool:
        scratchpad = config["configurable"].get(internals.SCRATCHPAD)
        ns = address_in(config)[0]
        with self._lock:
            if scratchpad:
                internals.restart_subgraphs_on_retry(scratchpad)
            first = ns not in self._opened
            self._opened.add(ns)
        return first

    def _naming(self, checkpoint: str) -> Future[None]:
        return self._named.setdefault(checkpoint, Future())

    def _mark_named(self, checkpoint: str) -> None:
        with contextlib.suppress(InvalidStateError):
            self._naming(checkpoint).set_result(None)

    def _wake_all(self) -> None:
        for checkpoint in [*self._named]:
            self._mark_named(checkpoint)


def _code_of(error: BaseException) -> str | None:
    code = getattr(error, "code", None)
    return code if isinstance(code, str) else None
