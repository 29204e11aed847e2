"""Reads a benchmark file, telling its kind from its content."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from evaluation.benchmarks import Analogies, Benchmark, Similarity, Synonyms
from evaluation.datasets import BENCHMARKS, resolve
from w2v.corpus.delimited import Row, list_rows, parse_number
from w2v.corpus.sources import SourceFile, single_file
from w2v.errors import UserError

MOST_ROWS = 200_000
_SCORE_HEADER = re.compile(r"sim|score|gold|human|mean|rating|related", re.IGNORECASE)
_WORD_HEADER = re.compile(r"(word|term|item|w)[ _]?[1-4a-d]?|[a-d]|first|second", re.IGNORECASE)


def metric_name(text: str) -> str:
    return re.sub(r"\W+", "_", text.casefold()).strip("_")[:80] or "unnamed"


def read_benchmark(source: str) -> Benchmark:
    """`source` is a file, or the name of a standard set."""
    file = single_file(resolve(source), f"The standard sets are {', '.join(BENCHMARKS)}.")
    name = PurePath(file.name).name
    name = metric_name(
        source if source in BENCHMARKS else name.rpartition(file.suffix or "/")[0] or name
    )
    rows = list_rows(file, MOST_ROWS)
    if not rows:
        raise UserError(f"{file.name} is empty. Give word pairs, analogies or synonym questions.")
    if any(re.fullmatch(r"[aA][.)]", cells[0]) for _, cells in rows[:8]):
        return _lettered_synonyms(file, name, rows)
    if any(cells[0].startswith(":") for _, cells in rows):
        return _analogies(file, name, rows)
    rows = _without_titles_or_index(rows)
    header = [cell.casefold() for cell in rows[0][1]]
    if "question" in header and "answer" in header:
        return _tabled_synonyms(file, name, header, rows[1:])
    scored = sum(any(_is_number(cell) for cell in cells[2:]) for _, cells in rows) >= len(rows) / 2
    if scored:
        return _similarity(file, name, rows)
    rows = rows[all(map(_WORD_HEADER.fullmatch, header)) and len(rows) > 1 :]
    if len(header) == 4:
        return _analogies(file, name, rows)
    _require(file, rows, 2, "two words and perhaps a score, or the four words of an analogy")
    return Similarity(name, [tuple(cells) for _, cells in rows], None)


def read_benchmarks(sources: list[str]) -> list[Benchmark]:
    """Sets whose files share a name are numbered."""
    benchmarks, uses = [], Counter[str]()
    for benchmark in map(read_benchmark, sources):
        uses[benchmark.name] += 1
        name = benchmark.name + (f"_{uses[benchmark.name]}" if uses[benchmark.name] > 1 else "")
        benchmarks.append(replace(benchmark, name=name))
    return benchmarks


def _is_number(cell: str) -> bool:
    return parse_number(cell) is not None


def _malformed(file: SourceFile, row: Row, expected: str) -> UserError:
    found = " ".join(row[1])[:80]
    return UserError(f"{file.name}, line {row[0]}: expected {expected}, not {found!r}.")


def _require(file: SourceFile, rows: list[Row], width: int, expected: str) -> None:
    for row in rows:
        if len(row[1]) != width or not all(row[1]):
            raise _malformed(file, row, expected)


def _without_titles_or_index(rows: list[Row]) -> list[Row]:
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    rows = rows[next(at for at, (_, cells) in enumerate(rows) if len(cells) == width) :]
    firsts = [cells[0] for _, cells in rows]
    counted = firsts[1:] in ([str(n + start) for n in range(len(rows) - 1)] for start in (0, 1, 2))
    indexed = width > 2 and (firsts[0] == "" or (counted and width > 3 and len(rows) > 2))
    return [(line, cells[indexed:]) for line, cells in rows]


def _similarity(file: SourceFile, name: str, rows: list[Row]) -> Similarity:
    header = rows[0][1]
    has_header = not any(map(_is_number, header[2:]))
    rows = rows[has_header:]
    numeric = [
        at
        for at in range(len(header))
        if sum(at < len(cells) and _is_number(cells[at]) for _, cells in rows) > len(rows) / 2
    ]
    words = [at for at, cell in enumerate(header) if has_header and _WORD_HEADER.fullmatch(cell)]
    words = words[:2] if len(words) >= 2 else [0, 1]
    numeric = [at for at in numeric if at not in words]
    named = [at for at in numeric if has_header and _SCORE_HEADER.search(header[at])]
    if not named and len(numeric) != 1:
        raise UserError(
            f"{file.name} has {len(numeric)} columns of numbers. Name the gold one `score`."
        )
    column, gold = (named or numeric)[0], []
    for row in rows:
        cells = row[1]
        fits = max(column, *words) < len(cells) <= len(header) and all(cells[at] for at in words)
        gold.append(parse_number(cells[column]) if fits else None)
        if gold[-1] is None:
            raise _malformed(file, row, "two words and a score")
    return Similarity(name, [tuple(cells[at] for at in words) for _, cells in rows], np.array(gold))


def _analogies(file: SourceFile, name: str, rows: list[Row]) -> Analogies:
    questions, sections, section = list[tuple[str, ...]](), [], ""
    for row in rows:
        if row[1][0].startswith(":"):
            section = metric_name(" ".join(row[1]))
        elif questions or section or len(row[1]) == 4:
            _require(file, [row], 4, "the four words of an analogy")
            questions.append(tuple(row[1]))
            sections.append(section)
    if not questions:
        raise UserError(f"{file.name} has sections but no analogies. Add lines of four words.")
    return Analogies(name, questions, sections)


def _question(word: str, answer: str, choices: list[str]) -> tuple[str, ...]:
    return (word, answer, *(choice for choice in choices if choice != answer))


def _tabled_synonyms(file: SourceFile, name: str, header: list[str], rows: list[Row]) -> Synonyms:
    word, answer, questions = header.index("question"), header.index("answer"), []
    for row in rows:
        choices = [cell for at, cell in enumerate(row[1]) if at not in (word, answer) and cell]
        if len(choices) < 2 or len(row[1]) <= max(word, answer) or row[1][answer] not in choices:
            raise _malformed(file, row, "a question, its answer, and choices that include it")
        questions.append(_question(row[1][word], row[1][answer], choices))
    return Synonyms(name, questions)


def _lettered_synonyms(file: SourceFile, name: str, rows: list[Row]) -> Synonyms:
    """`1. word`, then choices such as `a. word`, then the letter of the answer."""
    questions, word, choices = [], "", dict[str, str]()
    for row in rows:
        mark, text = row[1][0].rstrip(".)").lower(), " ".join(row[1][1:])
        if mark.isdigit() and text and not word:
            word, choices = text, {}
        elif word and len(mark) == 1 and mark.isalpha() and text:
            choices[mark] = text
        elif word and mark in choices and not text:
            questions.append(_question(word, choices[mark], list(choices.values())))
            word = ""
        elif word or questions:
            raise _malformed(file, row, "`1. word`, choices like `a. word`, then the right letter")
    if word:
        raise _malformed(file, rows[-1], "the letter of the last answer")
    return Synonyms(name, questions)
