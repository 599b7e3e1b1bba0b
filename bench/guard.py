"""Start, park and resume with and without the guard, in turns. See docs/guard.md.

After `pip install ./python langgraph-checkpoint-sqlite`:
    python bench/guard.py [--threads 500] [--node-ms 0,5,50]
"""

import argparse
import json
import math
import sqlite3
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from onceward.langgraph import controls, effect, guard


class State(TypedDict, total=False):
    order: str
    amount: int
    approved: bool


def build(file: Path, through: Callable[..., Any] = lambda _name, work: work(None)) -> Any:
    saver = SqliteSaver(sqlite3.connect(file, check_same_thread=False))
    saver.setup()
    # Like Onceward's store, it then survives a power cut.
    saver.conn.execute("PRAGMA synchronous = FULL")

    def work(node_ms: float) -> State:
        if node_ms:
            time.sleep(node_ms / 1000)
        return {"amount": 100}

    def node(name: str) -> Any:
        return name, lambda _, config: through(name, lambda _: work(config["configurable"]["node_ms"]))

    approve = ("approve", lambda _: {"approved": interrupt("approve")})
    builder = StateGraph(State).add_sequence([node("reserve"), approve, node("charge"), node("email")])
    return builder.add_edge(START, "reserve").compile(checkpointer=saver)


def cycle(graph: Any, node_ms: float) -> float:
    order = str(uuid.uuid4())
    config = {"configurable": {"thread_id": order, "node_ms": node_ms}}
    start = time.perf_counter()
    parked = graph.invoke({"order": order}, config, durability="sync")
    assert graph.invoke(Command(resume={parked["__interrupt__"][0].id: True}), config, durability="sync")["approved"]
    return (time.perf_counter() - start) * 1000


def measure(graphs: list[Any], node_ms: float, threads: int) -> dict[str, float]:
    rounds = [[cycle(graph, node_ms) for graph in graphs] for _ in range(threads)]
    unguarded, wrap, with_effects = (statistics.median(times) for times in zip(*rounds, strict=True))
    figures = {
        "nodeMs": node_ms,
        "threads": threads,
        "unguardedMs": unguarded,
        "guardedMs": wrap,
        "percentSlower": (wrap / unguarded - 1) * 100,
        "withEffectsMs": with_effects,
        "withEffectsPercentSlower": (with_effects / unguarded - 1) * 100,
    }
    return {name: round(figure, 2) for name, figure in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--threads", type=int, default=500)
    parser.add_argument("--node-ms", default="0,5,50")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        graphs = [
            build(folder / "plain.db"),
            guard(build(folder / "wrap.db"), store=folder / "wrap-log.db"),
            guard(build(folder / "effects.db", effect), store=folder / "effects-log.db"),
        ]
        # The first round warms the sequencers' compiler up.
        measure(graphs, 0, flags.threads)
        times = map(float, flags.node_ms.split(","))
        rows = [measure(graphs, node_ms, math.ceil(flags.threads / (1 + node_ms / 5))) for node_ms in times]
        for graph in graphs[1:]:
            controls(graph).close()
    print(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
