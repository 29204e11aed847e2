"""Runs the two user interfaces on loopback, and leaves no process behind."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import psutil

from pipelines.project.file import is_project_file, remembered_target
from pipelines.tracking.environment import MLFLOW_ENVIRONMENT, remote_uri
from pipelines.tracking.store import Store
from pipelines.workspace.folder import Workspace
from w2v.errors import UserError

HOST = "127.0.0.1"  # neither has a login
GRACE_SECONDS, RELOAD_SECONDS = 5, 120
_FAMILY = "W2V_UI_PROCESS"  # inherited by every descendant, even one whose parent is gone


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    arguments: list[str]

    def answers(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


def _servers(workspace: Workspace, dagster_port: int, mlflow_port: int) -> list[Server]:
    with workspace.dagster():  # creates its home
        servers = [
            Server("Dagster", dagster_port, ["dagster", "dev", "-m", "pipelines.definitions"])
        ]
    if not (remote_uri(workspace) or "").startswith("http"):
        store = Store(workspace)
        stores = [
            "--backend-store-uri",
            store.uri,
            "--default-artifact-root",
            store.artifacts.as_uri(),
        ]
        arguments = ["mlflow", "server", "--workers", "1", "--no-serve-artifacts", *stores]
        servers.append(Server("MLflow", mlflow_port, arguments))
    return servers


def serve(
    workspace: Workspace, target: str, ports: tuple[int, int], ready: Callable[[], None]
) -> None:
    """Returns on Ctrl-C, SIGTERM or a hang-up. Dagster reloads when the project changes."""
    servers = _servers(workspace, *ports)
    for server in servers:
        if server.answers():
            raise UserError(
                f"Port {server.port} is in use. Choose another with --{server.name.lower()}-port."
            )
    environment = (
        MLFLOW_ENVIRONMENT
        | dict(os.environ)
        | {
            "DAGSTER_HOME": str(workspace.dagster_home),
            "W2V_HOME": str(workspace.root),
            "W2V_PROJECT": target,
            "W2V_FOLDER": os.getcwd(),
            "MLFLOW_TRACKING_URI": Store(workspace).uri,
            _FAMILY: str(os.getpid()),
        }
    )
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    processes = {}
    try:
        for server in servers:
            log = workspace / f"{server.name.lower()}.log"
            address = ["--host", HOST, "--port", str(server.port)]
            with log.open("wb") as output:
                # Started in the workspace, where no folder of the user's can shadow a package.
                processes[log] = subprocess.Popen(
                    [sys.executable, "-P", "-m", *server.arguments, *address],
                    cwd=workspace / "locks",
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
        loaded = _project_stamp(workspace, target)
        for _ in _while_alive(processes):
            if all(server.answers() for server in servers):
                break
        ready()
        for _ in _while_alive(processes):
            if (stamp := _project_stamp(workspace, target)) != loaded:
                loaded = stamp
                _reload(ports[0])
    except KeyboardInterrupt:
        pass
    finally:
        _stop_family()


def _project_stamp(workspace: Workspace, target: str) -> tuple[str, int]:
    """Changes when the project file is edited, or when another project takes its place."""
    chosen = target or remembered_target(workspace, Path.cwd())
    with suppress(OSError):
        return chosen, os.stat(chosen).st_mtime_ns if is_project_file(chosen) else 0
    return chosen, 0


def _reload(port: int) -> None:
    """As the button does. A run cannot start from a graph whose variants are no longer there."""
    query = json.dumps({"query": "mutation { reloadWorkspace { __typename } }"})
    with suppress(OSError), closing(HTTPConnection(HOST, port, timeout=RELOAD_SECONDS)) as dagster:
        dagster.request("POST", "/graphql", query, {"Content-Type": "application/json"})
        dagster.getresponse()


def _while_alive(processes: dict[Path, subprocess.Popen[bytes]]) -> Iterator[None]:
    while True:
        yield
        for log, process in processes.items():
            if process.poll() is not None:
                raise UserError(f"The {log.stem} server stopped. Its log says why: {log}")
        time.sleep(0.2)


def _family() -> list[psutil.Process]:
    processes = psutil.process_iter(["environ"])
    return [p for p in processes if (p.info["environ"] or {}).get(_FAMILY) == str(os.getpid())]


def _stop_family() -> None:
    """Runs outlive their Dagster server, so each process is asked in person."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGKILL):
        family = _family()
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        psutil.wait_procs(family, GRACE_SECONDS)
