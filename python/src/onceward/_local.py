"""A sequencer of this process's own. It ends when its input does, so it never outlives us."""

import contextlib
import itertools
import json
import os
import subprocess
import tempfile
import threading
from concurrent.futures import Future
from typing import Any

from onceward._node import GET_NODE, find_command, node_environment, unreachable

Json = dict[str, Any]

_inherited: list[object] = []


class LocalSequencer:
    def __init__(self, store: str, lease_ms: int) -> None:
        command = [*find_command("sequencer.mjs"), "sequencer", "--lease", f"{lease_ms}ms"]
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        try:
            # A URL may hold a password, so it stays out of the command line.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                env={**node_environment(), "ONCEWARD_STORE": store},
            )
        except OSError as error:
            self._errors.close()
            raise unreachable(f"{command[0]} did not start ({error}). {GET_NODE}") from error
        self._pipes = [pipe.fileno() for pipe in (self._process.stdin, self._process.stdout) if pipe]
        self._ids = itertools.count()
        self._pending: dict[int, Future[Json]] = {}
        self._lock = threading.Lock()
        self._writing = threading.Lock()
        self._ended: str | None = None
        self._reader = threading.Thread(target=self._read, name="onceward-sequencer", daemon=True)
        self._reader.start()

    @property
    def alive(self) -> bool:
        return self._ended is None

    def send(self, request: Json, blocking: bool) -> Future[Json]:
        future: Future[Json] = Future()
        number = next(self._ids)
        line = json.dumps({"id": number, **request}, allow_nan=False).encode() + b"\n"
        with self._lock:
            if self._ended is not None:
                raise unreachable(self._ended)
            self._pending[number] = future
        assert self._process.stdin
        # If the pipe is broken, the reader says why.
        with self._writing, contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(line)
            self._process.stdin.flush()
        return future

    def close(self) -> None:
        assert self._process.stdin
        with self._writing, contextlib.suppress(OSError):
            self._process.stdin.close()
        self._reader.join(timeout=10)
        if self._reader.is_alive():
            self._process.kill()

    def disown(self) -> None:
        # A child that kept the pipe open would keep the sequencer, and its threads, after the parent's death.
        with open(os.devnull, "r+b") as nothing:
            for pipe in self._pipes if self.alive else ():
                os.dup2(nothing.fileno(), pipe, inheritable=False)
        # Threads that the child does not have may hold the locks of the pipes' buffers, so these are never closed.
        _inherited.append(self)

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                # A preloaded module may print, and a killed process leaves half a line.
                with contextlib.suppress(ValueError, KeyError, TypeError):
                    reply = json.loads(line)
                    self._pending.pop(reply["id"]).set_result(reply)
        code = self._process.wait()
        with self._errors as errors:
            errors.seek(0)
            said = errors.read()[-1000:].decode(errors="replace").strip()
        with self._lock:
            self._ended = f"its process ended with status {code}. {said}".strip()
        for future in self._pending.values():
            future.set_exception(unreachable(self._ended))
