"""Times a command, a program, or a request over HTTP. Commands count from their process's start."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psutil
import requests
from common import W2V, measured

Row = Callable[[str, str, float, str, float], None]  # interface, job, seconds, peer, its seconds


def command(*words: Any) -> float:
    return measured([*W2V, *map(str, words)], stderr=subprocess.DEVNULL)[0]


def python(program: str) -> float:
    return measured([sys.executable, "-c", program])[0]


@contextmanager
def http_server(uri: str) -> Iterator[Callable[[list[Any], str], Any]]:
    """`mlflow models serve`, on loopback. Gives a function that posts inputs for a task."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = f"mlflow models serve -m {uri} --env-manager local -p {port}".split()
    server = psutil.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    session = requests.Session()

    def post(inputs: list[Any], task: str) -> None:
        body = {"inputs": inputs, "params": {"task": task}}
        session.post(f"http://127.0.0.1:{port}/invocations", json=body).raise_for_status()

    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield post
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
