"""Calls to the sequencer, which decides everything. See src/extensions/guard/remote for the other side."""

import asyncio
import contextlib
import os
import threading
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Mapping
from concurrent.futures import Future
from typing import Any

from onceward._errors import Definite, OncewardError
from onceward._links import Link, Sequencer, is_linked, link_for, release
from onceward._local import Json
from onceward._modes import Mode

Callbacks = Mapping[str, Callable[..., Awaitable[Any]]]

_DRAIN_SECONDS = 5


def present(**fields: Any) -> Json:
    """Leaves out the fields that are None, which the wire tells from null."""
    return {name: value for name, value in fields.items() if value is not None}


class Client:
    """One guard's use of a sequencer."""

    def __init__(self, place: Hashable, connect: Callable[[], Sequencer], lease: float) -> None:
        self._place = place
        self._connect = connect
        self._lease = lease
        #: Each is set once its handle is closed. A forked child must not wait for its parent's.
        self._open: dict[threading.Event, int] = {}
        self._closed = False

    def open(self) -> "Handle":
        over = threading.Event()

        def on_close() -> None:
            self._open.pop(over, None)
            over.set()

        self._open[over] = os.getpid()
        try:
            if self._closed:
                raise OncewardError("engine-closed", "This guard is closed. Make a new one to go on.")
            return Handle(link_for(self, self._place, self._lease, self._connect), on_close)
        except BaseException:
            on_close()
            raise

    async def connect(self, mode: Mode) -> None:
        """Before `open`. Starting a sequencer blocks, which some servers forbid on their event loop."""
        if not (mode.blocking or self._closed or is_linked(self._place, self._lease)):
            await asyncio.to_thread(link_for, self, self._place, self._lease, self._connect)

    async def call(self, mode: Mode, call: str, args: Json, callbacks: Callbacks | None = None) -> Any:
        await self.connect(mode)
        handle = self.open()
        try:
            return await handle.call(mode, call, args, callbacks)
        finally:
            handle.close()

    def close(self) -> None:
        """Waits for this guard's calls. The sequencer ends with the last guard that uses it."""
        self._closed = True
        for over, pid in self._open.copy().items():
            if pid == os.getpid():
                over.wait()
        release(self)


class Handle:
    """One turn, or one call outside a turn. The sequencer gives it up for dead after a lease of silence."""

    def __init__(self, link: Link, on_close: Callable[[], None]) -> None:
        self._link = link
        self._on_close = on_close
        #: For the checkpoints that the turn stores next.
        self.stamp = ""
        #: A checkpoint whose name waits for the turn's next write. Each call brings it, as calls may overtake.
        self.unnamed: Json | None = None
        self._name = uuid.uuid4().hex
        self.interrupted = False
        self._proved_at = time.monotonic()
        #: Why the turn may store and start nothing more.
        self.stopped: BaseException | None = None
        self._running: set[int] = set()
        self._effects: set[Future[None]] = set()
        #: Code may outlive its turn, as a tool does whose sibling has paused. It must not spoil the turn's end.
        self._draining = self._finish_sent = False
        self._draining_lock = threading.Lock()
        #: The calls of effects whose callers were cancelled, and so never got the outcome, with their inputs.
        self.given_up: list[tuple[Json, Any]] = []
        link.handles.add(self._name)

    @property
    def fresh(self) -> bool:
        """Whether the sequencer replied so lately that the lease cannot have run out."""
        return time.monotonic() - self._proved_at < self._link.lease / 3

    async def call(
        self, mode: Mode, call: str, args: Json, callbacks: Callbacks | None = None, timeout: float | None = None
    ) -> Any:
        """A callback that outlasts the `timeout` goes on at the side, and its outcome is sent when it comes."""
        #: The last error of the user's code. The sequencer's own error may be that one, or follow from it.
        cause: BaseException | None = None

        async def answer_to(callback: Json) -> Json:
            nonlocal cause
            self._running.add(number := callback["id"])
            try:
                return {"callback": number, "result": await (callbacks or {})[callback["call"]](**callback["args"])}
            except Exception as error:
                cause = error
                return {"callback": number, "error": _to_wire(error)}
            finally:
                self._running.discard(number)

        self._finish_sent |= call == "finish"
        sent_at = time.monotonic()
        if unnamed := self.unnamed:
            args = {**args, "unnamed": unnamed}
        try:
            reply = await self._send(mode, call, args)
            while callback := reply.get("callback"):
                if timeout is None:
                    reply = await self._send(mode, "reply", await answer_to(callback))
                elif await mode.within(timeout, [answering := mode.start(answer_to(callback))]):
                    reply = await self._send(mode, "reply", answering.result())
                else:
                    answering.add_done_callback(self._settle)
                    reply = await self._send(mode, "listen", {"callback": callback["id"]})
        except BaseException as error:
            # What the sequencer has done by now is unknown, so the turn ends as it would in a crash.
            self.stop(error)
            self.abandon()
            raise
        if not (refusal := reply.get("error")):
            self._proved_at = sent_at
            if unnamed and self.unnamed is unnamed:
                self.unnamed = None
            self.stamp = reply.get("stamp", self.stamp)
            return reply["result"]
        failure: BaseException = OncewardError(refusal["code"], refusal["message"], refusal.get("facts"))
        if cause and refusal["code"] == "sequencer-failed":
            failure, cause = cause, cause.__cause__
        if refusal.get("stopped") and (call == "finish" or not self._finish_sent):
            self.stop(failure)
        raise failure from cause

    async def finishing(self, mode: Mode, effect: Coroutine[Any, Any, Any]) -> Any:
        """An effect goes on when its caller is cancelled: it may have reached the provider, and its result counts."""
        over: Future[None] = Future()
        over.set_running_or_notify_cancel()
        with self._draining_lock:
            if self._draining:
                effect.close()
                raise asyncio.CancelledError("The call that ran this code is ending, so the effect did not fire.")
            self._effects.add(over)

        async def run() -> Any:
            try:
                return await effect
            finally:
                self._effects.discard(over)
                over.set_result(None)

        return await mode.to_the_end(run())

    async def drain(self, mode: Mode) -> None:
        """Before a turn ends. If an effect takes longer, the thread is given up, and is in doubt until it is back."""
        with self._draining_lock:
            self._draining = True
        if self._effects and not await mode.within(_DRAIN_SECONDS, list(self._effects)):
            self.abandon()

    def stop(self, error: BaseException) -> None:
        if not isinstance(error, Exception):
            message = f"A call to the sequencer was cut off by {type(error).__name__}. Resume the thread."
            error = OncewardError("thread-unfinished", message)
        self.stopped = self.stopped or error

    def close(self) -> None:
        self._link.handles.discard(self._name)
        self._on_close()

    def abandon(self) -> None:
        """Gives the thread up as a crash would. The result of an effect that is still running is taken late."""
        self.interrupted = True
        self._tell("abandon", {"running": list(self._running)})

    async def _send(self, mode: Mode, call: str, args: Json) -> Json:
        return await mode.wait(self._link.send(self._name, call, args, mode.blocking))

    def _settle(self, answering: Future[Json]) -> None:
        if answering.exception():
            self.abandon()
        else:
            self._tell("settle", answering.result())

    def _tell(self, call: str, args: Json) -> None:
        with contextlib.suppress(RuntimeError):
            self._link.send(self._name, call, args, blocking=False)


def _to_wire(error: Exception) -> Json:
    if isinstance(error, OncewardError):
        return {"code": error.code, "message": error.message, "facts": error.facts}
    definite = {"definite": True, "newKey": error.new_key} if isinstance(error, Definite) else {}
    return {"name": type(error).__name__, "message": str(error), **definite}
