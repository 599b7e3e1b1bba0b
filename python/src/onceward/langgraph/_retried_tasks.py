"""A node that is retried calls its tasks under new ids, where the ledger would not know their effects."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.runnables import RunnableConfig

from onceward._errors import OncewardError
from onceward.langgraph._internals import Graph, execution_in, retrying_nodes_of

#: The enclosing nodes that are past their first attempt.
_retried: ContextVar[tuple[Any, ...]] = ContextVar("onceward_retried", default=())


def follow_retries(graph: Graph) -> None:
    for node in retrying_nodes_of(graph):
        if "invoke" not in vars(node):
            _follow(node)


def refuse_in_retried_task(what: str, config: RunnableConfig) -> None:
    """A node's tasks share its checkpoint. Its subgraphs have their own, and so keep their ids."""
    checkpoints = config["configurable"].get("checkpoint_map", {})
    if any(checkpoints.get(node.checkpoint_ns) == node.checkpoint_id for node in _retried.get()):
        raise OncewardError(
            "not-guarded",
            f"{what} is in a task whose caller is being retried, so it might fire twice. Invoke the thread with no "
            "input to go on. Put the retry policy on the task, or call the effect in the retried node itself.",
        )


def _follow(node: Any) -> None:
    invoke, ainvoke = node.invoke, node.ainvoke

    def attempt(input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        with _within(config or {}):
            return invoke(input, config, **kwargs)

    async def aattempt(input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        with _within(config or {}):
            return await ainvoke(input, config, **kwargs)

    # Past pydantic, for runnables that are models.
    vars(node).update(invoke=attempt, ainvoke=aattempt)


@contextmanager
def _within(config: RunnableConfig) -> Iterator[None]:
    execution = execution_in(config)
    own = (execution,) if execution and execution.node_attempt > 1 else ()
    token = _retried.set(_retried.get() + own)
    try:
        yield
    finally:
        _retried.reset(token)
