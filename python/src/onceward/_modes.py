"""The client is written once, as coroutines. In blocking mode they never suspend, so they need no event loop."""

import asyncio
import inspect
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from onceward._errors import OncewardError

Result = TypeVar("Result")


class Mode:
    def __init__(self, blocking: bool) -> None:
        self.blocking = blocking

    async def wait(self, future: Future[Result]) -> Result:
        # A cancelled waiter must not cancel a future that others share.
        return future.result() if self.blocking else await asyncio.shield(asyncio.wrap_future(future))

    async def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """Calls a user's function, which in async mode may be of either kind."""
        result = function(*args)
        if not inspect.isawaitable(result):
            return result
        if not self.blocking:
            return await result
        if inspect.iscoroutine(result):
            result.close()
        raise OncewardError("invalid-argument", "An async function needs an async call: ainvoke, aeffect or ause.")

    async def method(self, owner: object, name: str, *args: Any, **kwargs: Any) -> Any:
        """Calls `name`, or its twin whose name starts with `a`."""
        if self.blocking:
            return getattr(owner, name)(*args, **kwargs)
        return await getattr(owner, f"a{name}")(*args, **kwargs)

    async def items(self, owner: object, name: str, *args: Any, **kwargs: Any) -> list[Any]:
        if self.blocking:
            return list(getattr(owner, name)(*args, **kwargs))
        return [item async for item in getattr(owner, f"a{name}")(*args, **kwargs)]


BLOCKING = Mode(blocking=True)
ASYNC = Mode(blocking=False)


def block_on(coroutine: Coroutine[Any, Any, Result]) -> Result:
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: Result = stop.value
        return result
    raise AssertionError("a coroutine in blocking mode was suspended")
