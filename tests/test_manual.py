"""Runs the examples of each page, in order, on stand-ins for the files that they name."""

import contextlib
import gzip
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from pipelines.project.file import load_project
from pipelines.project.spec import Options
from tests.corpora import planted_edges, planted_lines, write_lines
from tests.pipelines.conftest import Project, abridged, empty_stores, reused_engines  # noqa: F401
from w2v.data.kind import corpus_setting_names
from w2v.models.families import variant_setting_names

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|yaml|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
NAMES = {
    "c0w0": "frog",
    "c0w1": "toad",
    "c1w0": "man",
    "c1w1": "woman",
    "c2w0": "king",
    "c2w1": "queen",
}


def write_stand_ins(folder):
    text = "\n".join(" ".join(NAMES.get(word, word) for word in line) for line in planted_lines())
    (folder / "data").mkdir()
    (folder / "data/wiki-1.txt.gz").write_bytes(gzip.compress(text.encode()))
    (folder / "my-pairs.csv").write_text("frog,toad,9\nking,queen,8\nfrog,king,1\n")
    (folder / "scores.csv").write_text("id,p\n1,0.5\n")
    rows = [f"{n // 4},{22_400 + n % 300},2024-01-02\n" for n in range(1600)]
    (folder / "orders.csv").write_text("InvoiceNo,StockCode,InvoiceDate\n" + "".join(rows))
    titles = (f"{item},Thing {item}\n" for item in range(22_400, 22_700))
    (folder / "products.csv").write_text("StockCode,title\n" + "".join(titles))
    write_lines(folder / "links.tsv", planted_edges(300))
    for name in ("train", "valid", "test"):
        write_lines(
            folder / f"{name}.tsv", [("steroid", "interacts_with", f"e{n}") for n in range(9)]
        )


@pytest.mark.usefixtures("abridged")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path):
    project, blocks = Project(tmp_path), BLOCK.findall(page.read_text())
    write_stand_ins(tmp_path)
    for language, code in blocks:
        if language == "yaml" and code.startswith("corpora"):
            (tmp_path / "w2v.yaml").write_text(code)
            with contextlib.chdir(tmp_path):
                assert load_project("w2v.yaml", project.workspace)
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("w2v ") and not line.startswith("w2v ui"):
                assert project.w2v(*shlex.split(line, comments=True)[1:])
    if program := "\n".join(code for language, code in blocks if language == "python"):
        (tmp_path / "example.py").write_text(program)
        loader = ["-m", "dagster", "asset", "list", "-f"] if "dg.Definitions" in program else []
        subprocess.run([sys.executable, *loader, "example.py"], cwd=tmp_path, check=True)


def test_every_setting_is_documented():
    text = (ROOT / "docs/reference/settings.md").read_text()
    names = [*corpus_setting_names(), *Options.model_fields, *variant_setting_names()]
    assert [name for name in names if f"`{name}`" not in text] == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
