"""A thread that is deleted through the saver must not look like one that was lost."""

import weakref
from collections.abc import Callable
from typing import Any, Protocol


class Listener(Protocol):
    def adopt(self, thread: str) -> None: ...

    async def aadopt(self, thread: str) -> None: ...


def follow_deletions(saver: Any, listener: Listener) -> Callable[[], None]:
    """Returns a way to stop listening."""
    if "_onceward_listeners" not in vars(saver):
        saver._onceward_listeners = weakref.WeakSet()
        remove, aremove = saver.delete_thread, saver.adelete_thread

        def delete_thread(thread_id: str) -> None:
            remove(thread_id)
            for each in [*saver._onceward_listeners]:
                each.adopt(str(thread_id))

        async def adelete_thread(thread_id: str) -> None:
            await aremove(thread_id)
            for each in [*saver._onceward_listeners]:
                await each.aadopt(str(thread_id))

        saver.delete_thread, saver.adelete_thread = delete_thread, adelete_thread
    saver._onceward_listeners.add(listener)
    return lambda: saver._onceward_listeners.discard(listener)
