"""Reads what a user asks to run: a project file, a bare source or the sample, with overrides."""

import json
import os
import re
import sys
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, cast

from pipelines.project import sample
from pipelines.project.spec import CorpusSpec, anchored, check_distinct, corpus_spec, merged
from pipelines.project.yaml_text import MOST_BYTES, parse_yaml
from pipelines.workspace.folder import Workspace
from pipelines.workspace.results import Results
from w2v.errors import UserError
from w2v.io.addresses import is_remote, redact
from w2v.settings import unknown_name

PROJECT_FILE = "w2v.yaml"
SAMPLE = ""


def parse_overrides(assignments: list[str]) -> dict[str, Any]:
    """KEY=VALUE, where the value may be a [list] or a {mapping}, and the key may be dotted."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UserError(f"--set {assignment} has no value. Write it as --set KEY=VALUE.")
        structured = text.startswith(("[", "{")) and key != "token_pattern"
        value = parse_yaml(text, f"--set {key}") if structured else None if text == "null" else text
        for name in reversed(key.strip().split(".")):
            value = {name: value}
        overrides = merged(overrides, cast(dict[str, Any], value))
    return anchored(overrides, Path.cwd())


def is_project_file(target: str) -> bool:
    return target.lower().endswith((".yaml", ".yml"))


def default_target() -> str:
    return PROJECT_FILE if Path(PROJECT_FILE).exists() else SAMPLE


def corpus_name(source: str) -> str:
    """The last part of the path that has no wildcard, less its endings."""
    path = redact(source).partition("?")[0] if is_remote(source) else str(Path(source).resolve())
    stems = [re.split(r"[.*?\[]", part)[0] for part in path.split("/")]
    names = [re.sub(r"[^\w-]+", "_", stem, flags=re.ASCII).strip("_-")[:64] for stem in stems]
    return next(filter(None, reversed(names)), "corpus")


def _blocks(value: Any, what: str) -> dict[str, dict[str, Any]]:
    if not isinstance(value or {}, dict):
        raise UserError(f"`{what}` must map names to settings. `w2v init` writes an example.")
    for name, block in (value or {}).items():
        if not isinstance(block or {}, dict):
            raise UserError(f"`{name}` under `{what}` must hold settings, as `key: value` lines.")
    return {name: block or {} for name, block in (value or {}).items()}


def _read_project(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise UserError(f"There is no project file {file}. Write one with `w2v init SOURCE`.")
    with file.open("rb") as stream:
        project = parse_yaml(stream.read(MOST_BYTES + 1), str(file))
    sections = ("corpora", "variants")
    for key in project if isinstance(project, dict) else ():
        if key not in sections and not key.startswith("x-"):  # those hold blocks for aliases
            raise UserError(f"{file}: {unknown_name('section', key, sections)}")
    if not isinstance(project, dict) or not project.get("corpora"):
        raise UserError(f"{file} lists no `corpora`. `w2v init` writes an example.")
    return project


def load_project(
    target: str, workspace: Workspace, overrides: dict[str, Any] | None = None
) -> list[CorpusSpec]:
    folder, bare = Path.cwd(), False
    if target == SAMPLE:
        project = sample.project(workspace)
    elif is_project_file(target):
        project, folder = _read_project(Path(target)), Path(target).resolve().parent
    else:
        project, bare = {"corpora": {corpus_name(target): {"source": target}}}, True
    variants = _blocks(project.get("variants"), "variants")
    corpora = [
        corpus_spec(name, values, variants, overrides or {}, folder)
        for name, values in _blocks(project["corpora"], "corpora").items()
    ]
    check_distinct("corpus", [corpus.name for corpus in corpora])
    if any(corpus.functions for corpus in corpora) and str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that the user's modules shadow none of ours
    return [replace(corpus, experiment=True) for corpus in corpora] if bare else corpora


def template(source: str) -> str:
    text = Path(__file__).with_name("template.yaml").read_text(encoding="utf-8")
    quoted = json.dumps(source, ensure_ascii=False)
    return text.replace("NAME:", f"{corpus_name(source)}:").replace("SOURCE", quoted)


def absolute(target: str) -> str:
    return anchored({"source": target}, Path.cwd())["source"] if target else SAMPLE


def remember(target: str, workspace: Workspace) -> None:
    """For `w2v ui`. An address with credentials is not stored."""
    if redact(target) == target:
        Results(workspace).note("target", absolute(target))


def remembered_target(workspace: Workspace, folder: Path) -> str:
    """The folder's w2v.yaml, or else what was last run."""
    file = folder / PROJECT_FILE
    return str(file) if file.exists() else Results(workspace).noted("target") or SAMPLE


def refuse_within_a_source(file: Path, workspace: Workspace) -> None:
    """A file that is written there would be trained on by the next run."""
    targets = {remembered_target(workspace, Path.cwd()), Results(workspace).noted("target")}
    path = file.resolve()
    for target in filter(None, targets):
        corpora = []
        with suppress(UserError):  # a faulty project is no reason to refuse
            corpora = load_project(target, workspace)
        for corpus, source in ((c, source) for c in corpora for source in c.options.source):
            if any(fnmatch(str(p), os.path.realpath(source)) for p in (path, *path.parents)):
                raise UserError(
                    f"{file} is within the source of `{corpus.name}`. Write it elsewhere."
                )
