"""The examples of the manual: finding them, running them, and writing down what they print.

docs/development.md gives the rules. `just examples [PAGE]...` runs this module.
"""

import io
import os
import re
import shlex
import shutil
import sys
from contextlib import chdir, redirect_stdout
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple
from unittest.mock import patch

import click

from arrowprof import Lake
from arrowprof.cli import arrowprof as command_line
from arrowprof.cli.output import DEFAULT_WIDTH, VERBATIM
from arrowprof.cli.table import Canvas
from arrowprof.core.errors import GATE_FAILED
from tests.support import DATA, ROOT, cli, run, tool

PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))]
CAPTURES = ROOT / "tests/analysis/captures/iree"
NIGHTLIES = {"main/4f2a9c1": "again", "main/77d0e3b": "base", "fix/c81b5fe": "slow"}
INGEST_SAMPLES = ["arrowprof", "ingest", "data", "--binary", "data/perf/bin"]
CUT = "...\n"
"""Ends an output of which only the first lines are shown."""

_HEADING_OR_BLOCK = re.compile(
    r"^#+ (?P<heading>.+)"
    r'|^```(?P<language>\w*)(?: title="(?P<file>.+)")?\n(?P<code>(?:(?!```).*\n)*)```\n'
    r"(?:\n```text\n(?P<shown>(?:(?!```).*\n)*)```\n)?",
    re.MULTILINE,
)


class Example(NamedTuple):
    heading: str
    language: str
    file: str | None
    """The block is an excerpt of this file of the repository, or else a file for the reader."""
    code: str
    shown: str | None
    """Its output, according to the page."""
    shown_at: tuple[int, int]

    @property
    def is_excerpt(self):
        return bool(self.file) and (ROOT / self.file).is_file()

    @property
    def can_run(self):
        """False if it needs a bucket, or a program such as a compiler or a profiler."""
        if self.file or self.language not in ("sh", "sql", "python") or "s3://" in self.code:
            return False
        programs = {words[0] for words in commands(self.code)} if self.language == "sh" else set()
        return programs <= {"arrowprof", "duckdb"}

    def as_shown(self, printed):
        lines = printed.rstrip("\n").split("\n")
        if self.shown.endswith(CUT):
            lines = [*lines[: self.shown.count("\n") - 1], CUT.strip()]
        return "".join(f"{line}\n" for line in lines)


def examples(page):
    heading = ""
    for found in _HEADING_OR_BLOCK.finditer((ROOT / page).read_text()):
        if found["heading"]:
            heading = found["heading"]
        else:
            block = found.group("language", "file", "code", "shown")
            yield Example(heading, *block, found.span("shown"))


def commands(script):
    """The words of each command, up to any pipe or redirection."""
    lines = script.replace("\\\n", " ").splitlines()
    lines = (re.split(r" \d?(?:>>?|\|) ", line)[0] for line in lines)
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def check_arguments(words):
    """Raises if a command, a flag or a choice is unknown, or something required is missing."""
    command, arguments = command_line, words[1:]
    while isinstance(command, click.Group):
        _, command, arguments = command.resolve_command(click.Context(command), arguments)
    try:
        command.make_context(command.name, arguments).close()
    except click.BadParameter as error:
        if "does not exist" not in error.message:  # The reader's own files.
            raise


class Results(NamedTuple):
    printed: dict[Example, str]
    answers: dict
    """For each heading, its last rows or its Python `answer`."""


class Reader:
    """Follows each page once, in a new folder under this one."""

    def __init__(self, folder):
        self._folder = folder
        self.results = cache(self._follow)

    @cached_property
    def _samples(self):
        lake = Lake(self._folder / "samples.lake")
        lake.ingest(DATA, binary=DATA / "perf/bin", jobs=1)
        return lake

    def _new_folder(self):
        folder = Path(mkdtemp(dir=self._folder))
        for name in ("data", "tests"):
            (folder / name).symlink_to(ROOT / name)
        for day, (place, name) in enumerate(NIGHTLIES.items()):
            for file in shutil.copytree(CAPTURES / name, folder / "ci" / place).iterdir():
                os.utime(file, (10**9 + 86400 * day,) * 2)
        return folder

    def _follow(self, page):
        steps = [
            example
            for example in examples(page)
            if example.can_run or (example.file and not example.is_excerpt)
        ]
        ingests = [
            words
            for example in steps
            if example.can_run and example.language == "sh"
            for words in commands(example.code)
            if words[1] == "ingest"
        ]
        folder, results, names = self._new_folder(), Results({}, {}), {}
        if ingests[:1] in ([], [INGEST_SAMPLES]):
            shutil.copytree(self._samples.location, folder / "profiles.lake")
        with chdir(folder), patch.dict(os.environ, COLUMNS=str(DEFAULT_WIDTH)):
            lake = Lake()
            for kind, group in groupby(steps, lambda step: "file" if step.file else step.language):
                if kind == "sql":
                    with lake.connect() as database:
                        for example in group:
                            _run_sql(database, example, results)
                    continue
                for example in group:
                    if kind == "file":
                        Path(example.file).parent.mkdir(parents=True, exist_ok=True)
                        Path(example.file).write_text(example.code)
                    elif kind == "sh":
                        results.printed[example] = _run_script(lake, example.code)
                    else:
                        _run_python(names, example, results)
        return results


def _run_script(lake, script):
    printed = ""
    for line in script.replace("\\\n", " ").splitlines():
        for program, *arguments in commands(line):
            if program == "duckdb":
                printed += run(tool(program), *arguments)
            elif arguments[0] != "shell":  # That waits for a person, and has a test of its own.
                status = GATE_FAILED if line.endswith(f"# status {GATE_FAILED}") else 0
                done = cli(lake, *arguments, status=status)
                assert "no rows" not in done.stderr, line
                printed += f"{done.stdout.rstrip()}\n\n" if done.stdout else ""
    return printed


def _run_sql(database, example, results):
    canvas = Canvas(DEFAULT_WIDTH, is_terminal=False)
    for statement in database.extract_statements(example.code):
        if (rows := database.sql(statement.query)) is not None:
            results.answers[example.heading] = answer = rows.pl()
            if example.shown is not None:
                canvas.draw(database.from_arrow(answer.to_arrow()), VERBATIM)
    results.printed[example] = str(canvas)


def _run_python(names, example, results):
    with redirect_stdout(io.StringIO()) as printed:
        exec(example.code, names)
    results.printed[example] = printed.getvalue()
    if "answer" in names:
        results.answers[example.heading] = names.pop("answer")


def rewritten(page, results):
    """The page with the output that its examples really have."""
    text = (ROOT / page).read_text()
    for example, printed in reversed(results.printed.items()):
        if example.shown is not None:
            start, end = example.shown_at
            text = text[:start] + example.as_shown(printed) + text[end:]
    return text


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        reader = Reader(Path(scratch))
        for page in sys.argv[1:] or PAGES:
            if any(example.shown is not None for example in examples(page)):
                (ROOT / page).write_text(rewritten(page, reader.results(page)))
