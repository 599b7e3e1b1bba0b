"""What a node or a tool can call."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Literal, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config

from onceward._client import present
from onceward._errors import Definite, OncewardError
from onceward._local import Json
from onceward._modes import ASYNC, BLOCKING, Mode, block_on
from onceward._types import Attempt, Finding, Resource, Retry
from onceward.langgraph._internals import SAVER, SCRATCHPAD, TASK
from onceward.langgraph._retried_tasks import refuse_in_retried_task
from onceward.langgraph._tool_calls import scope_of
from onceward.langgraph._turn_saver import TurnSaver
from onceward.langgraph._values import pack, unpack

Value = TypeVar("Value")
Recovery = Literal["hold", "retry"] | Callable[[Attempt], Finding | Awaitable[Finding]]


def effect(
    name: str, work: Callable[[Attempt], Value], *, recovery: Recovery = "hold", retry: Retry | None = None
) -> Value:
    """Work that changes the world. Its intent is committed first and its result after, and a node that runs again
    gets that result."""
    if inspect.iscoroutinefunction(work):
        raise OncewardError("invalid-argument", f"Effect {name!r} is an async function. Use `await aeffect(...)`.")
    result: Value = block_on(_effect(BLOCKING, name, work, recovery, retry))
    return result


async def aeffect(
    name: str, work: Callable[[Attempt], Awaitable[Value]], *, recovery: Recovery = "hold", retry: Retry | None = None
) -> Value:
    result: Value = await _effect(ASYNC, name, work, recovery, retry)
    return result


def use(resource: Resource[Value]) -> Value:
    """The resource's value at the version that the thread is pinned to."""
    return block_on(_use(BLOCKING, resource))


async def ause(resource: Resource[Value]) -> Value:
    return await _use(ASYNC, resource)


def _inside(mode: Mode, what: str) -> tuple[TurnSaver, RunnableConfig]:
    try:
        config = get_config()
    except RuntimeError:
        config = {}
    if not isinstance(saver := config.get("configurable", {}).get(SAVER), TurnSaver):
        message = f"{what} was called outside a node or tool of a guarded graph. Run the graph that guard() returns."
        raise OncewardError("not-guarded", message)
    if mode.blocking and saver.loop is not None and saver.loop is asyncio._get_running_loop():
        raise OncewardError("invalid-argument", f"{what} would block the graph's event loop. Await aeffect or ause.")
    return saver, config


async def _effect(
    mode: Mode, name: str, work: Callable[[Attempt], Any], recovery: Recovery, retry: Retry | None
) -> Any:
    saver, config = _inside(mode, f"Effect {name!r}")
    refuse_in_retried_task(f"Effect {name!r}", config)
    configurable, serde = config["configurable"], saver.serde
    scope = scope_of(configurable[TASK])
    occurrence = saver.occurrence(configurable[SCRATCHPAD], f"{scope}/{name}")
    if not await saver.when_named(mode, config):
        raise OncewardError(
            "not-guarded",
            f"Effect {name!r} is in a subgraph that keeps no checkpoints in this thread, so it could not be "
            "recognised after a crash. Let the subgraph inherit its parent's checkpointer and thread id.",
        )

    def packed(result: Any) -> Any:
        try:
            return pack(serde, result)
        except Exception as error:
            raise OncewardError("invalid-result", f"The result of effect {name!r} cannot be stored: {error}") from error

    async def fire(key: str, attempt: int) -> Any:
        return packed(await mode.call(work, Attempt(key, attempt)))

    async def lookup(key: str, attempt: int) -> Json:
        assert callable(recovery)
        finding = await mode.call(recovery, Attempt(key, attempt))
        return {"happened": finding.happened, "result": packed(finding.result)}

    args = present(
        task=scope,
        name=name,
        occurrence=occurrence,
        recovery="lookup" if callable(recovery) else recovery,
        retry=retry and {"attempts": retry.attempts, "delay": round(retry.delay * 1000)},
    )
    outcome = await saver.handle.call(mode, "effect", args, {"fire": fire, "lookup": lookup})
    if "failure" in outcome:
        raise Definite(outcome["failure"])
    return unpack(serde, outcome.get("value"))


async def _use(mode: Mode, resource: Resource[Value]) -> Value:
    saver, _ = _inside(mode, "use()")
    saver.raise_if_stopped()
    version = await saver.handle.call(mode, "use", {"name": resource.name}, saver.loaded.callbacks(mode, [resource]))
    value: Value = saver.loaded.values[resource.name, version]
    return value
