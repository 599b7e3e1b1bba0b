"""Start, park and resume with and without the guard, in turns. See docs/guard.md.

After `npm install` and `pip install ./python langgraph-checkpoint-sqlite`:
    python bench/guard.py [--threads 500] [--node-ms 0,5,50]
"""

import argparse
import json
import math
import sqlite3
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from onceward._node import find_node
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


@contextmanager
def with_commits(folder: Path, kind: str) -> Iterator[Any]:
    """The plain graph, with a round trip to a commit wherever the wrap needs one, as in guard.mjs."""
    graph = build(folder / f"{kind}.db")
    put = graph.checkpointer.put
    program = Path(__file__).resolve().parent / "contenders" / "guard-floors.mjs"
    command = [find_node(), program, kind, folder / f"{kind}-log.db"]
    log: Any = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def commit(config: Any, event: str) -> None:
        log.stdin.write(f"{config['configurable']['thread_id']} {event}\n".encode())
        assert log.stdout.read(1)

    def put_and_commit(config: Any, checkpoint: Any, metadata: Any, changed: Any) -> Any:
        stored = put(config, checkpoint, metadata, changed)
        if 0 <= metadata["step"] < 4:
            commit(config, "name")
        return stored

    def invoke(input: Any, config: Any, **options: Any) -> Any:
        commit(config, "take")
        result = graph.invoke(input, config, **options)
        commit(config, "rest")
        return result

    graph.checkpointer.put = put_and_commit
    with log:
        yield SimpleNamespace(invoke=invoke)


def cycle(graph: Any, node_ms: float) -> float:
    order = str(uuid.uuid4())
    config = {"configurable": {"thread_id": order, "node_ms": node_ms}}
    start = time.perf_counter()
    parked = graph.invoke({"order": order}, config, durability="sync")
    assert graph.invoke(Command(resume={parked["__interrupt__"][0].id: True}), config, durability="sync")["approved"]
    return (time.perf_counter() - start) * 1000


def in_turns(graphs: list[Any], node_ms: float, threads: int) -> list[float]:
    rounds = [[cycle(graph, node_ms) for graph in graphs] for _ in range(threads)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def measure(graphs: list[Any], node_ms: float, threads: int) -> dict[str, float]:
    unguarded, wrap, with_effects = in_turns(graphs[:3], node_ms, threads)
    beside, bare, store = in_turns([graphs[0], *graphs[3:]], node_ms, threads)
    figures = {
        "nodeMs": node_ms,
        "threads": threads,
        "unguardedMs": unguarded,
        "guardedMs": wrap,
        "percentSlower": (wrap / unguarded - 1) * 100,
        "withEffectsMs": with_effects,
        "withEffectsPercentSlower": (with_effects / unguarded - 1) * 100,
        "bareCommitsPercentSlower": (bare / beside - 1) * 100,
        "storeCommitsPercentSlower": (store / beside - 1) * 100,
    }
    return {name: round(figure, 2) for name, figure in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--threads", type=int, default=500)
    parser.add_argument("--node-ms", default="0,5,50")
    flags = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as name,
        with_commits(Path(name), "bare") as bare,
        with_commits(Path(name), "store") as store,
    ):
        folder = Path(name)
        graphs = [
            build(folder / "plain.db"),
            guard(build(folder / "wrap.db"), store=folder / "wrap-log.db"),
            guard(build(folder / "effects.db", effect), store=folder / "effects-log.db"),
            bare,
            store,
        ]
        # The first round warms the sequencers' compiler up.
        measure(graphs, 0, flags.threads)
        times = map(float, flags.node_ms.split(","))
        rows = [measure(graphs, node_ms, math.ceil(flags.threads / (1 + node_ms / 5))) for node_ms in times]
        for graph in graphs[1:3]:
            controls(graph).close()
    print(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
