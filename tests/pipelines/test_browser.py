"""Both user interfaces and the report, in Chromium. Run by `make test-browser`."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.corpora import planted_lines, write_lines

pytestmark = pytest.mark.browser
expect.set_options(timeout=120_000)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def page():
    chromium = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    assert chromium, "Install Chromium, or name it in CHROMIUM."
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 1600, "height": 1000}
        )
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.set_default_timeout(60_000)
        yield page


def test_materialize_in_dagster_and_compare_in_mlflow(project, page):
    project.edit('    schedule: "* * * * *"\n', "")
    project.edit("sgns: {}", "wide: {window: 7}\n  cbow: {architecture: cbow}")
    (project.folder / "pipelines").mkdir()
    (project.folder / "pipelines/__init__.py").write_text(
        "raise SystemExit('the user has their own')"
    )
    dagster, mlflow = free_port(), free_port()
    command = [
        sys.executable,
        "-P",
        "-m",
        "pipelines",
        "ui",
        f"--dagster-port={dagster}",
        f"--mlflow-port={mlflow}",
    ]
    with subprocess.Popen(command, cwd=project.folder, stdout=subprocess.PIPE, text=True) as ui:
        try:
            assert any("Ctrl-C" in line for line in ui.stdout)
            page.goto(f"http://127.0.0.1:{dagster}/locations/pipelines.definitions/jobs/train_toy")
            page.get_by_role("button", name="Materialize all").click()
            while len(project.dagster_runs()) < 2:
                page.wait_for_timeout(200)
            page.goto(f"http://127.0.0.1:{dagster}/runs")
            expect(page.get_by_text("Success", exact=True)).to_have_count(2)

            runs = [run for run in project.mlflow_runs() if run.info.run_name in ("wide", "cbow")]
            experiment = runs[0].info.experiment_id
            page.goto(
                f"http://127.0.0.1:{mlflow}/#/experiments/{experiment}/runs/{runs[0].info.run_id}"
            )
            expect(page.get_by_text("heldout_mrr").first).to_be_visible()
            ids = ",".join(f'"{run.info.run_id}"' for run in runs)
            page.goto(
                f'http://127.0.0.1:{mlflow}/#/compare-runs?runs=[{ids}]&experiments=["{experiment}"]'
            )
            expect(page.get_by_text("Comparing 2 Runs").first).to_be_visible()
            family = psutil.Process(ui.pid).children(recursive=True)
        finally:
            ui.send_signal(signal.SIGINT)
    assert ui.returncode == 0
    assert not [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_the_report_searches_offline_and_shows_markup_as_text(empty, page):
    lines = [[word.replace("c0w0", '<b>&"') for word in line] for line in planted_lines()]
    empty.run(write_lines(empty.folder / "text.txt", lines), "--set", "tokenized=true")
    page.goto((empty.workspace / "reports/text.html").as_uri())
    page.get_by_label("Word", exact=True).fill("c0w1")
    expect(page.locator("#neighbours")).to_contain_text('<b>&"')
    assert page.locator("b").count() == 0
