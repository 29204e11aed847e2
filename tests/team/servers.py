"""A team's servers, all on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import psutil

HOST = "127.0.0.1"


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def eventually(condition, what, seconds=600):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.5)
    return result


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def running(script, port, log, **options):
    """A shell script that serves a port. All of its processes end with the block."""
    with log.open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-ec", script], stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        eventually(lambda: listens(port) or shell.poll() is not None, script)
        assert shell.poll() is None, log.read_text()
        yield
    finally:
        family = []
        with suppress(psutil.NoSuchProcess):
            family = [
                psutil.Process(shell.pid),
                *psutil.Process(shell.pid).children(recursive=True),
            ]
        for number in (signal.SIGTERM, signal.SIGKILL):
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
            psutil.wait_procs(family, 10)


def postgresql(folder, port, log):
    assert shutil.which("initdb"), "Put PostgreSQL's programs on the PATH."
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    if user:
        shutil.chown(folder, user)
    script = f"""
        initdb -D . -U team -A trust
        printf 'CREATE DATABASE %s\\n' mlflow dagster | postgres --single -D . postgres
        exec postgres -D . -h {HOST} -p {port} -k ''
    """
    return running(script, port, log, cwd=folder, user=user)


def s3(folder, port, log):
    assert shutil.which("rclone"), "Put rclone on the PATH."
    options = f"--addr {HOST}:{port} --auth-key team,secret --dir-cache-time 1s"  # 0 makes it spin
    return running(f"exec rclone serve s3 {options} {folder}", port, log)


class Gateway(ThreadingHTTPServer):
    """An HTTP proxy that gives one server the name `mlflow:5000`, and can make it fail."""

    fault = None  # or "hang", or "too large"

    def __init__(self, port):
        super().__init__((HOST, 0), _Forwarder)
        self.target, self.closing = port, threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if address.netloc != "mlflow:5000":
            return self.send_error(403)
        if self.server.fault == "hang":
            return self.server.closing.wait(120)
        if self.server.fault == "too large" and address.path.endswith(".npy") and body:
            return self.send_error(413)
        server = HTTPConnection(HOST, self.server.target)
        server.request(self.command, f"{address.path}?{address.query}", body, dict(self.headers))
        answer = server.getresponse()
        content = answer.read()
        self.send_response(answer.status)
        self.send_header("Content-Type", answer.getheader("Content-Type", ""))
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    def log_message(self, *_):
        pass
