"""Runs the blocks of docs/team.md. Only ports, the listening address and /srv are replaced."""

import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.corpora import planted_lines, write_lines
from tests.team.servers import HOST, Gateway, eventually, free_port, postgresql, running, s3

pytestmark = pytest.mark.team

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(
    r"^```\w+\n(.*?)^```", (ROOT / "docs/team.md").read_text(), re.DOTALL | re.MULTILINE
)
INSTALL, MLFLOW, PROJECT, DAGSTER, TEAMMATE, SERVICE, SERVE = (
    re.sub(r"(?m)^\$ ", "", b) for b in BLOCKS
)
SERVER = {"MLFLOW_TRACKING_URI": "http://mlflow:5000"}


def shell(script, folder, environment, status=0):
    folder.mkdir(exist_ok=True)
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def new_environment(folder, script, cwd):
    """A virtual environment, filled by a script. Returns its PATH."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    path = {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
    pinned = f'pip() {{ command pip "$@" --quiet --constraint {ROOT}/constraints.txt; }}\n'
    shell(pinned + script + "\ncommand pip check", cwd, os.environ | path)
    return path


def add_news(folder, day):
    lines = planted_lines(4000, clusters=6 + day, seed=day)
    write_lines(
        folder / f"s3/corpora/news/{day}.txt",
        [[w.replace("c0w0", "frog") for w in line] for line in lines],
    )


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    ports = {name: free_port() for name in ("db", "s3", "mlflow", "dagster")}
    add_news(folder, 0)
    for name in ("s3/models", "srv"):
        (folder / name).mkdir()
    (folder / "srv/w2v.yaml").write_text(PROJECT)
    path = new_environment(folder / "venv", INSTALL, ROOT)
    with ExitStack() as stack:
        gateway = stack.enter_context(Gateway(ports["mlflow"]))
        plain = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        client = (
            plain
            | path
            | {
                "http_proxy": f"http://{HOST}:{gateway.server_port}",
                "no_proxy": HOST + ",localhost",
            }
        )
        client |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
        server = client | {
            "PGHOSTADDR": HOST,
            "PGPORT": str(ports["db"]),
            "PGUSER": "team",
            "AWS_ENDPOINT_URL": f"http://{HOST}:{ports['s3']}",
            "AWS_ACCESS_KEY_ID": "team",
            "AWS_SECRET_ACCESS_KEY": "secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }
        databases = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(postgresql(databases, ports["db"], folder / "db.log"))
        stack.enter_context(s3(folder / "s3", ports["s3"], folder / "s3.log"))
        mlflow = MLFLOW.replace("0.0.0.0 --port 5000", f"{HOST} --port {ports['mlflow']}")
        stack.enter_context(
            running(mlflow, ports["mlflow"], folder / "mlflow.log", cwd=folder, env=server)
        )
        dagster = DAGSTER.replace("/srv", f"{folder}/srv").replace("3000", str(ports["dagster"]))
        stack.enter_context(
            running(dagster, ports["dagster"], folder / "dagster.log", cwd=ROOT, env=server)
        )

        def champion():
            request = (
                "http://mlflow:5000/api/2.0/mlflow/registered-models/alias?name=news&alias=champion"
            )
            opener = urllib.request.build_opener(
                urllib.request.ProxyHandler({"http": client["http_proxy"]})
            )
            try:
                return int(json.load(opener.open(request))["model_version"]["version"])
            except OSError:
                return 0

        eventually(champion, "the schedule's first champion")
        yield SimpleNamespace(folder=folder, client=client, gateway=gateway, champion=champion)


def test_a_teammate_reaches_the_champion_and_is_gated(team):
    own = team.folder / "teammate"
    output = shell(TEAMMATE, own, team.client)
    assert "default is the champion" in output
    assert "Using the champion of news" in output
    assert "[('c0w" in output
    before = team.champion()
    (own / "w2v.yaml").write_text(
        "corpora: {news: {source: ../s3/corpora/news, learning_rate: 1e-7}}"
    )
    assert "default was refused" in shell(
        "w2v run && w2v clean --keep 1", own, team.client | SERVER
    )
    assert team.champion() == before


def test_a_service_with_only_the_listed_packages_follows_a_scheduled_retraining(team):
    own, port = team.folder / "service", free_port()
    download = "mlflow artifacts download -u models:/news@champion -d model"
    shell(download, own, team.client | SERVER)
    environment = team.client | new_environment(
        own / "venv", "pip install -r model/requirements.txt", own
    )
    shell("! python -c 'import w2v'", own, environment)
    (own / "service.py").write_text(SERVICE)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def version():
        """Any request that fails, fails the test."""
        answer = json.load(opener.open(f"http://{HOST}:{port}/similar?text=Frog"))
        assert answer["words"][0].startswith("c0w")
        return int(answer["version"])

    with running(SERVE.replace("8000", str(port)), port, own / "log", cwd=own, env=environment):
        first = version()
        add_news(team.folder, 1)
        eventually(lambda: version() > first, "the service to change over")


@pytest.mark.parametrize(
    ("fault", "message"), [("too large", "too large"), ("hang", "does not answer")]
)
def test_a_failing_server_gets_one_message_and_costs_no_training(team, fault, message):
    own, environment = team.folder / fault, team.client | SERVER
    run = f"w2v run ../s3/corpora/news/0.txt --set 'dim=[{len(fault)}, 20]' --json"
    team.gateway.fault = fault
    try:
        [line] = shell(run, own, environment, status=1).splitlines()
    finally:
        team.gateway.fault = None
    assert message in line
    assert ('"cached": false' in shell(run, own, environment)) == (fault == "hang")
