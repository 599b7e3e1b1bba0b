"""A ToolNode runs its calls side by side in one task, in no fixed order.

Counted together, one call's effect would get the result of another's when the node runs again, and the other would
fire twice.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.runnables import ensure_config

from onceward.langgraph._internals import TASK, Graph, tool_nodes_of
from onceward.langgraph._values import json_digest

_running: ContextVar[tuple[str | None, str | None]] = ContextVar("onceward_tool_call", default=(None, None))


def follow_tool_calls(graph: Graph) -> None:
    """Only a ToolNode that is itself a node is followed: its calls come from a checkpoint, so their ids last."""
    for node in tool_nodes_of(graph):
        if "_run_one" not in vars(node):
            _follow(node)


def scope_of(task: str) -> str:
    """What an effect belongs to: its task, and within a ToolNode its call."""
    tool_task, call = _running.get()
    return f"{task}:{json_digest(call)}" if tool_task == task else task


def _follow(node: Any) -> None:
    run, arun = node._run_one, node._arun_one

    def run_one(call: ToolCall, *args: Any, **kwargs: Any) -> Any:
        with _within(call):
            return run(call, *args, **kwargs)

    async def arun_one(call: ToolCall, *args: Any, **kwargs: Any) -> Any:
        with _within(call):
            return await arun(call, *args, **kwargs)

    node._run_one, node._arun_one = run_one, arun_one


@contextmanager
def _within(call: ToolCall) -> Iterator[None]:
    token = _running.set((ensure_config().get("configurable", {}).get(TASK), call.get("id")))
    try:
        yield
    finally:
        _running.reset(token)
