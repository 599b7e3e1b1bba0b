"""The calls of the subject protocol, made as LangGraph's docs teach."""

from typing import Any

from graphs import Graph, build_graph
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command
from onceward_subject import Json, Setup, World, framework
from savers import open_storage


class Session:
    def __init__(self, setup: Setup, world: World) -> None:
        self.options = setup.options
        self.storage = open_storage(setup, world)
        self.graph = self.build(setup, world)

    def build(self, setup: Setup, world: World) -> Graph:
        return build_graph(setup.workflow, world, self.storage.saver)

    def invoke(self, input: Any, run: str, **configurable: Any) -> Json:
        """An ask's id is its checkpoint's, which a fork needs."""
        config: RunnableConfig = {"configurable": {"thread_id": run, **configurable}}
        with framework():
            result = self.graph.invoke(input, config, durability=self.options.get("durability"))
            if not (interrupts := (result or {}).get("__interrupt__")):
                return {"status": "done"}
            head = self.graph.get_state({"configurable": {"thread_id": run}}).config["configurable"]["checkpoint_id"]
        return {"status": "waiting", "asks": [{"id": head, "name": each.value} for each in interrupts]}

    def start(self, run: str, input: Json) -> Json:
        return self.invoke(input, run)

    def answer(self, run: str, ask: str, value: bool) -> Json:
        return self.invoke(Command(resume=value), run)

    def recover(self, run: str, input: Json) -> Json:
        return self.invoke(None, run)

    def fork(self, run: str, fork: str, ask: str, value: bool) -> Json:
        if self.options.get("fork") == "direct":
            return self.invoke(Command(resume=value), run, checkpoint_id=ask)
        self.invoke(None, run, checkpoint_id=ask)
        return self.invoke(Command(resume=value), run)

    def dump(self, run: str) -> list[Any]:
        return self.storage.dump(run)

    def damage(self, run: str, how: str) -> int:
        return self.storage.damage(run, how)

    def close(self) -> None:
        self.storage.close()
