import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import approval, ask_of, chain, on, refused, resume
from langgraph.graph import END, START
from langgraph.pregel import Pregel
from onceward import OncewardError, _links
from onceward._local import LocalSequencer
from onceward._node import find_command
from onceward.langgraph import controls, effect, guard
from onceward.langgraph._support import check_support, check_version

TOKEN = "a-token-that-is-long-enough-for-the-server"


def never(_):
    raise AssertionError("nothing may run")


@pytest.fixture
def server(tmp_path):
    command = [sys.executable, "-m", "onceward", "serve", "--port", "0", "--store", str(tmp_path / "served.db")]
    env = {**os.environ, "ONCEWARD_TOKEN": TOKEN, "NO_COLOR": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=env) as process:
        try:
            yield next(found[0] for line in process.stdout if (found := re.search(r"http://[\w.]+:\d+", line)))
        finally:
            process.terminate()


def test_a_server_decides_and_a_worker_acts_on_an_operators_answer(guarded, server, tmp_path):
    charged = threading.Event()
    builder = approval().add_node("mail", lambda _: effect("mail", lambda _: charged.set())).add_edge("charge", "mail")
    with pytest.raises(OncewardError, match="token"):
        guarded(builder, server=server, token="wrong").invoke({}, on())
    graph = guarded(builder, server=server, token=TOKEN, name="refund")
    ask = ask_of(graph.invoke({}, on()))
    answer = [
        sys.executable,
        "-m",
        "onceward",
        "answer",
        "t",
        ask,
        "true",
        "--store",
        str(tmp_path / "served.db"),
        "--json",
    ]
    assert json.loads(subprocess.check_output(answer))["outcome"] == "accepted"
    with ThreadPoolExecutor() as pool:
        working = pool.submit(controls(graph).work)
        charged.wait()
        assert graph.invoke(None, on())["log"] == [True, "charged"]
        with refused("answer-conflict"):
            graph.invoke(resume(ask, False), on())
        controls(graph).close()
        working.result()


def test_a_server_passes_on_the_thread_of_a_frozen_client_and_takes_its_late_result(guarded, server, tmp_path):
    program = f"""
import os, signal, sqlite3
from conftest import *
from onceward.langgraph import effect
saver = SqliteSaver(sqlite3.connect({str(tmp_path / "checkpoints.db")!r}, check_same_thread=False))
pay = lambda _: effect("pay", lambda _: os.kill(os.getpid(), signal.SIGSTOP) or "paid")
graph = chain(pay=pay, mail=lambda _: "stale").compile(checkpointer=saver)
graph = guard(graph, server={server!r}, token={TOKEN!r}, lease=3)
with refused("thread-taken"):
    graph.invoke({{}}, on())
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=Path(__file__).parent) as frozen:
        try:
            assert os.WIFSTOPPED(os.waitpid(frozen.pid, os.WUNTRACED)[1])
            heir = guarded(chain(pay=lambda _: effect("pay", never), mail=lambda _: "heir"), server=server, token=TOKEN)
            with refused("in-doubt"):
                heir.invoke(None, on())
        finally:
            frozen.send_signal(signal.SIGCONT)
        assert frozen.wait() == 0
    assert heir.invoke(None, on())["log"] == ["paid", "heir"]


def test_nothing_runs_without_a_sequencer(guarded, tmp_path, monkeypatch):
    with socket.socket() as ours:
        # It is bound and does not listen, so it refuses connections.
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(OncewardError, match="gave no reply"):
            guarded(chain(a=never), server=f"http://127.0.0.1:{ours.getsockname()[1]}").invoke({}, on())
    (tmp_path / "text").write_text("not a database, but long enough to be read as one" * 20)
    with pytest.raises(OncewardError, match="not a SQLite database"):
        guarded(chain(a=never), store=tmp_path / "text").invoke({}, on())
    monkeypatch.setenv("ONCEWARD_CLI", find_command()[-1])
    monkeypatch.setenv("ONCEWARD_CLI_NODE", str(tmp_path / "no-node"))
    with pytest.raises(OncewardError, match="needs Node 20"):
        guarded(chain(a=never)).invoke({}, on())


def test_a_local_sequencer_that_dies_stops_the_turn_and_is_started_again(guarded):
    ran = []

    def first(_):
        ran.append("first")
        if len(ran) == 1:
            [link] = _links._links.values()
            link.sequencer._process.kill()

    graph = guarded(chain(first=first, second=lambda _: ran.append("second")))
    with refused("sequencer-unreachable"):
        graph.invoke({}, on())
    assert ran == ["first"]
    graph.invoke(None, on())
    assert ran.count("second") == 1


def test_the_checkpoints_of_an_input_and_of_the_end_take_no_round_trip(guarded, monkeypatch):
    calls, send = [], LocalSequencer.send
    monkeypatch.setattr(LocalSequencer, "send", lambda *args: calls.append(args[1]["call"]) or send(*args))
    graph = guarded(chain(only=lambda _: "ran"), lease=600)
    graph.invoke({}, on())
    assert calls == ["begin", "reply", "name", "finish"]
    assert [state.next for state in graph.get_state_history(on())] == [(), ("only",), (START,)]


def test_an_effect_in_the_first_router_outlasts_its_sequencer(guarded):
    paid, routed = [], []

    def route(_):
        routed.append(effect("pay", lambda _: paid.append("paid")))
        if len(routed) == 1:
            [link] = _links._links.values()
            link.sequencer._process.kill()
        return END

    graph = guarded(chain(a=lambda _: "ran").add_conditional_edges(START, route))
    with refused("sequencer-unreachable"):
        graph.invoke({}, on(onceward_request_id="1"))
    assert graph.invoke({}, on(onceward_request_id="1"))["log"] == ["ran"]
    assert paid == ["paid"]


def test_what_cannot_be_guarded_is_refused_at_start_up(saver, monkeypatch):
    for graph in (approval(), approval().compile()):
        with refused("invalid-argument"):
            guard(graph)
    for version in ("1.2.8", "0.6.0", "2.0.0"):
        with refused("unsupported-langgraph"):
            check_version(version)
    monkeypatch.setattr(Pregel, "invoke", lambda self: self._run_another_way())
    with pytest.raises(OncewardError, match="invoke does not call stream"):
        check_support(approval().compile(checkpointer=saver))
