"""The five workflows of docs/subjects.md as LangGraph graphs."""

from itertools import pairwise
from typing import Any, Protocol, TypeAlias

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import interrupt
from pydantic import BaseModel


class State(BaseModel):
    order: str
    amount: int | None = None
    approved: bool | None = None
    payment: int | None = None


Graph: TypeAlias = CompiledStateGraph[State, None, State, State]


class Bodies(Protocol):
    """The bodies of the nodes. `World` fits; a guarded subject passes wrapped ones."""

    def effect(self, name: str, state: Any) -> dict[str, Any]: ...

    def use(self, step: str) -> None: ...


# Each interrupt has a node to itself, since a node starts over when it is resumed.
def approve(state: State) -> dict[str, Any]:
    return {"approved": interrupt("approve")}


def confirm(state: State) -> None:
    interrupt("confirm")


def build_graph(workflow: str, bodies: Bodies, checkpointer: BaseCheckpointSaver[Any]) -> Graph:
    graph = StateGraph(State)

    def add_effect(name: str) -> None:
        graph.add_node(name, lambda state: bodies.effect(name, state))

    def add_use(step: str, to: StateGraph[State, None, State, State] = graph) -> None:
        to.add_node(step, lambda state: bodies.use(step))

    def chain(*names: str) -> None:
        for before, after in pairwise(names):
            graph.add_edge(before, after)

    add_effect("email")
    chain("email", END)
    if workflow == "research":
        child = StateGraph(State)
        add_use("review", to=child)
        graph.add_node("child", child.add_edge(START, "review").compile())
        graph.add_node(approve)
        for step in ("draft", "revise", "left", "right"):
            add_use(step)
        chain(START, "draft", "approve", "revise", "child", "left")
        chain("child", "right")
        graph.add_edge(["left", "right"], "email")
        return graph.compile(checkpointer=checkpointer)

    add_effect("reserve")
    add_effect("charge")
    chain(START, "reserve")
    if workflow == "straight":
        chain("reserve", "charge", "email")
    elif workflow == "parallel":
        chain("reserve", "charge", END)
        chain("reserve", "email")
    else:
        after_charge = "confirm" if workflow == "two-gates" else "email"
        graph.add_node(approve)
        chain("reserve", "approve")
        graph.add_conditional_edges("approve", lambda state: "charge" if state.approved else after_charge)
        chain("charge", after_charge)
        if workflow == "two-gates":
            graph.add_node(confirm)
            chain("confirm", "email")
    return graph.compile(checkpointer=checkpointer)
