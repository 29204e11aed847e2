"""Both user interfaces and the report, in Chromium. Run by `make test-browser`."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

import w2v
from tests.corpora import planted_lines, write_lines
from tests.team.servers import eventually, free_port

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    """In a fresh profile. No script of the report may fail."""
    chromium = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    assert chromium, "Install Chromium, or name it in CHROMIUM."
    with sync_playwright() as playwright:
        browser, errors = playwright.chromium.launch(executable_path=chromium), []
        page = browser.new_page(viewport={"width": 2200, "height": 1600})
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.on("pageerror", lambda error: page.url.startswith("file") and errors.append(error))
        page.set_default_timeout(60_000)
        yield page
    assert errors == []


@contextmanager
def interfaces(project):
    """The addresses that `w2v ui` prints, by their names."""
    ports = [f"--dagster-port={free_port()}", f"--mlflow-port={free_port()}"]
    command, printed = [sys.executable, "-P", "-m", "pipelines", "ui", *ports], {}
    with subprocess.Popen(command, cwd=project.folder, stdout=subprocess.PIPE, text=True) as ui:
        try:
            while "Ctrl-C" not in (line := next(ui.stdout)):
                printed |= re.findall(r"(\w+) +(http\S+)", line)
            yield printed
            family = psutil.Process(ui.pid).children(recursive=True)
        finally:
            ui.send_signal(signal.SIGINT)
    assert ui.returncode == 0
    assert not [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def unsynced(page, address):
    """The boxes that the graph marks, from the answers that the page itself is given."""
    statuses = {}

    def note(response):
        if "StaleStatus" in response.url:
            for node in response.json()["data"]["assetNodes"]:
                statuses[node["assetKey"]["path"][-1]] = node["staleStatus"]

    page.on("response", note)
    page.goto(address)
    eventually(lambda: page.wait_for_timeout(200) or "report" in statuses, "the graph")
    page.remove_listener("response", note)
    return {name for name, status in statuses.items() if status == "STALE"}


def test_dagster_materializes_and_shows_whose_boxes_are_stale(project, page):
    project.edit('    schedule: "* * * * *"\n', "")
    (project.folder / "pipelines").mkdir()
    (project.folder / "pipelines/__init__.py").write_text(
        "raise SystemExit('the user has their own')"
    )
    with interfaces(project) as printed:
        project.edit("sgns: {}", "wide: {window: 7}\n  cbow: {architecture: cbow}")
        page.goto(printed["Dagster"])
        expect(page.get_by_text("model_wide").first).to_be_visible()
        page.get_by_role("button", name="Materialize all").click()
        eventually(
            lambda: [run.is_success for run in project.dagster_runs()] == [True] * 2, "the run"
        )
        assert unsynced(page, printed["Dagster"]) == set()
        project.edit("window: 7", "window: 6")
        stale = eventually(lambda: unsynced(page, printed["Dagster"]), "the reload")
        stages = ("subsampling", "noise_table", "model", "evaluation", "recalibration")
        assert stale == {f"{stage}_wide" for stage in stages} | {"champion", "report"}


def test_mlflow_shows_the_winner_its_curve_the_reason_and_a_snippet(project, page):
    shutil.rmtree(project.workspace.root)
    project.run()
    project.add_data(1)
    project.edit("sgns: {}", "rate: {learning_rate: [0.001, 0.05]}")
    project.run()
    with interfaces(project) as printed:
        page.goto(printed["MLflow"])
        expect(page.locator("[row-index='0']").filter(has_text="★ version 2")).to_have_count(1)
        expect(page.locator("[row-index='1']").first).to_contain_text("rate 0.001")
        for column in ("validation_heldout_similarity", "learning_rate"):
            expect(page.get_by_role("columnheader", name=column).first).to_be_visible()
        page.get_by_role("link", name="rate 0.05").click()
        page.get_by_role("tab", name="Model metrics").click()
        loss = page.get_by_test_id("experiment-view-compare-runs-card").filter(
            has_text=re.compile("^loss")
        )
        expect(loss.locator(".scatterlayer .trace path.js-line").last).to_be_visible()
        page.get_by_role("tab", name="Overview").click()
        page.locator("a[href*='/models/toy/versions/2']").first.click()
        expect(page.get_by_text("which is more than noise")).to_be_visible()
        expect(page.get_by_text("no_worse")).to_be_visible()
        page.get_by_role("link", name="toy", exact=True).last.click()
        snippets = [page.locator("pre", has_text="@champion").inner_text()]
        page.goto(printed["MLflow"])
        page.get_by_text("Models", exact=True).first.click()
        page.get_by_role("link", name="served").first.click()
        snippets.append(page.locator("pre", has_text="models:/m-").inner_text())
        server = {"MLFLOW_TRACKING_URI": printed["MLflow"].partition("/#")[0]}
        for snippet in snippets:
            subprocess.run([sys.executable, "-c", snippet], env=os.environ | server, check=True)


def test_the_report_finds_what_similar_finds_and_moves_its_map(empty, page):
    names = {"c0w0": "don't", "c1w0": "Straße", "c2w0": "c2w"}
    lines = [[names.get(word, word) for word in line] for line in planted_lines()]
    model = w2v.load(empty.run(write_lines(empty.folder / "text.txt", lines))[0]["model"])
    page.goto((empty.workspace / "reports/text.html").as_uri())
    for typed in ("DON’T", "straße", "C2W", "(c3w1)"):
        page.get_by_label("Search").fill(typed)
        expect(page.locator("#map text.centre")).to_have_text(model.spelling(typed))
        listed = page.locator("#neighbours a").all_inner_texts()
        assert set(listed[:9]) == {word for word, _ in model.similar(typed, 9)}
    page.get_by_label("Search").fill("c4")
    expect(page.locator("#matches a")).to_have_count(10)
    expect(page.locator("#map circle.match, #map circle.centre")).to_have_count(10)


def test_the_report_of_50_variants_fits_a_phone_and_keeps_text_as_text(empty, page, abridged):
    label = '<b>&"$x^{$ A VERY LONG NAME OF A PRODUCT'
    rows = [
        f"{n},{item},{n},{label} {item}\n".replace('"', "'")
        for n, line in enumerate(planted_lines(3000, length=3))
        for item in line
    ]
    (empty.folder / "shop.csv").write_text("s,i,t,l\n" + "".join(rows))
    (empty.folder / "w2v.yaml").write_text(
        "corpora: {shop: {source: shop.csv, sessions: {session: s, item: i, time: t, label: l}}}\n"
        "variants: {sweep: {dim: 8, epochs: 2, noise_exponent: [0, 0.25, 0.5, 0.75, 1], "
        "negatives: [1, 2, 5, 10, 20], seed: [1, 2]}}"
    )
    empty.run()
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    page.goto((empty.workspace / "reports/shop.html").as_uri())
    expect(page.locator("#verdict")).to_contain_text("the strongest baseline, ")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(21, 24, 28)"
    page.get_by_role("button", name="Show all 50").click()
    name = f"{label} c1w1".replace('"', "'")
    page.get_by_label("Search").fill(name.lower())
    expect(page.locator("#neighbours th").first).to_have_text(f"Nearest to {name} (c1w1)")
    assert page.locator("b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    scores = page.locator("#leaderboard td:nth-child(2)").all()
    assert len(scores) == 54
    assert max(box["x"] + box["width"] for box in (s.bounding_box() for s in scores)) <= 390
    assert page.locator("svg text:visible").evaluate_all(
        "texts => texts.every(text => text.getBoundingClientRect().height >= 11)"
    )
    assert page.get_by_role("heading", name="Across the variants").count() == 2
    assert "word" not in page.locator("body").inner_text().lower()
