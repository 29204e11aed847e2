"""Reads a benchmark file, telling its kind from its content."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from evaluation.tasks.benchmarks import Analogies, Benchmark, Similarity, Synonyms
from evaluation.tasks.datasets import BENCHMARKS, resolve
from w2v.errors import UserError
from w2v.io.layout import first_row, plain_name
from w2v.io.sources import single_file
from w2v.io.tables import Row, Table, Tables, is_number, numbers

MOST_ROWS = 200_000
_SCORE_HEADER = re.compile(
    r".*(sim(ilarity|lex.*)?|score|gold|human|mean|rating|relatedness)(\W.*)?"
)
_WORD_HEADER = re.compile(r"(word|term|item)[1-4a-d]")


def metric_name(text: str) -> str:
    return re.sub(r"\W+", "_", text.casefold()).strip("_")[:80] or "unnamed"


def read_benchmark(source: str) -> Benchmark:
    """`source` is a file, or the name of a standard set."""
    file = single_file(resolve(source), f"The standard sets are {', '.join(BENCHMARKS)}.")
    name = PurePath(file.name).name
    name = metric_name(
        source if source in BENCHMARKS else name.rpartition(file.suffix or "/")[0] or name
    )
    for table in Tables(find_header=first_row(_is_header), is_list=True).of([file]):
        return _benchmark(table, name, list(table.rows(MOST_ROWS)))
    raise UserError(f"{file.name} is empty. Give word pairs, analogies or synonym questions.")


def _benchmark(file: Table, name: str, rows: list[Row]) -> Benchmark:
    header = list(map(plain_name, file.names))
    if not rows:
        raise UserError(f"{file.name} is empty. Give word pairs, analogies or synonym questions.")
    if any(re.fullmatch(r"[aA][.)]", cells[0]) for _, cells in rows[:8]):
        return _lettered_synonyms(file, name, rows)
    if any(cells[0].startswith(":") for _, cells in rows):
        return _analogies(file, name, rows)
    if {"question", "answer"} <= set(header):
        return _tabled_synonyms(file, name, header, rows)
    if len(rows[-1][1]) > 2 and _numeric_columns(rows):
        return _similarity(file, name, header, rows)
    if len(rows[-1][1]) == 4:
        return _analogies(file, name, rows)
    _require(file, rows, 2, "two words and perhaps a score, or the four words of an analogy")
    if _numeric_columns(rows):
        raise file.malformed(rows[0], "two words before the number")
    return Similarity(name, [tuple(cells) for _, cells in rows], None)


def read_benchmarks(sources: list[str]) -> list[Benchmark]:
    """Sets whose files share a name are numbered."""
    benchmarks, uses = [], Counter[str]()
    for benchmark in map(read_benchmark, sources):
        uses[benchmark.name] += 1
        name = benchmark.name + (f"_{uses[benchmark.name]}" if uses[benchmark.name] > 1 else "")
        benchmarks.append(replace(benchmark, name=name))
    return benchmarks


def _is_header(names: list[str]) -> bool:
    if {"question", "answer"} <= set(names):  # its choices may be headed by numbers
        return len(names) > 2
    words = sum(bool(_WORD_HEADER.fullmatch(name)) for name in names)
    scored = (
        len(names) == 3
        and all(names)
        and bool(_SCORE_HEADER.fullmatch(names[0]) or _SCORE_HEADER.fullmatch(names[2]))
    )
    return (words >= 2 or scored) and not any(map(is_number, names))


def _numeric_columns(rows: list[Row]) -> list[int]:
    cells = (enumerate(cells) for _, cells in rows)
    uses = Counter(at for row in cells for at, cell in row if is_number(cell))
    return sorted(at for at, count in uses.items() if count > len(rows) / 2)


def _require(file: Table, rows: list[Row], width: int, expected: str) -> None:
    for row in rows:
        if len(row[1]) != width or not all(row[1]):
            raise file.malformed(row, expected)


def _similarity(file: Table, name: str, header: list[str], rows: list[Row]) -> Similarity:
    width, numeric = max(len(header), len(rows[-1][1])), _numeric_columns(rows)
    headed = [at for at, cell in enumerate(header) if _WORD_HEADER.fullmatch(cell)]
    headed.sort(key=header.__getitem__)
    textual = [at for at in range(width) if at not in numeric]
    words = next(columns for columns in (headed, textual, [0, 1]) if len(columns) >= 2)[:2]
    # A column of row numbers has no heading, or comes before the words.
    numeric = [at for at in numeric if at not in words]
    labelled = [at for at in numeric if at < len(header) and header[at]]
    named = [at for at in labelled if _SCORE_HEADER.fullmatch(header[at])]
    candidates = named[:1] or labelled or [at for at in numeric if at > words[0]] or numeric
    if len(candidates) != 1:
        raise UserError(
            f"{file.name} has {len(numeric)} columns of numbers. Head the gold one `score`."
        )
    column = candidates[0]
    gold = numbers(["".join(cells[column : column + 1]) for _, cells in rows])
    for (line, cells), score in zip(rows, gold, strict=True):
        if (
            score is None
            or not max(words) < len(cells) <= width
            or not all(cells[at] for at in words)
        ):
            raise file.malformed(
                (line, cells), "two words and a score, or the header word1, word2, score"
            )
    return Similarity(name, [tuple(cells[at] for at in words) for _, cells in rows], np.array(gold))


def _analogies(file: Table, name: str, rows: list[Row]) -> Analogies:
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


def _tabled_synonyms(file: Table, name: str, header: list[str], rows: list[Row]) -> Synonyms:
    word, answer, questions = header.index("question"), header.index("answer"), []
    for row in rows:
        choices = [cell for at, cell in enumerate(row[1]) if at not in (word, answer) and cell]
        if len(choices) < 2 or len(row[1]) <= max(word, answer) or row[1][answer] not in choices:
            raise file.malformed(row, "a question, its answer, and choices that include it")
        questions.append(_question(row[1][word], row[1][answer], choices))
    return Synonyms(name, questions)


def _lettered_synonyms(file: Table, name: str, rows: list[Row]) -> Synonyms:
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
            raise file.malformed(row, "`1. word`, choices like `a. word`, then the right letter")
    if word:
        raise file.malformed(rows[-1], "the letter of the last answer")
    return Synonyms(name, questions)
