from typing import Any

import remit
from graphs import Graph, State, build_graph
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from onceward_subject import Json, Setup, World, framework, serve
from session import Session


def validate(checkpoint: Json) -> None:
    # The first checkpoint holds only the input.
    if "order" in checkpoint["channel_values"]:
        State.model_validate(checkpoint["channel_values"])


class RemitSession(Session):
    def build(self, setup: Setup, world: World) -> Graph:
        assert isinstance(self.storage.saver, SqliteSaver)
        saver = remit.wrap(SqliteSaver, self.storage.saver.conn, validator=validate, cross_process_gate=True)
        for method in ("put", "put_writes"):
            setattr(saver, method, world.write()(getattr(saver, method)))
        return build_graph(setup.workflow, world, saver)

    def invoke(self, input: Any, run: str, **configurable: Any) -> Json:
        """An ask's id is its checkpoint's. A read must say that it is one, or it takes the gate's claim."""
        config: RunnableConfig = {"configurable": {"thread_id": run, **configurable}}
        with framework():
            result = self.graph.invoke(input, config, durability=self.options["durability"])
            if not (interrupts := (result or {}).get("__interrupt__")):
                return {"status": "done"}
            head = self.graph.get_state({"configurable": {"thread_id": run, "remit_inspect": True}})
        checkpoint = head.config["configurable"]["checkpoint_id"]
        return {"status": "waiting", "asks": [{"id": checkpoint, "name": each.value} for each in interrupts]}


serve(RemitSession)
