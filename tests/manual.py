"""The examples of the manual: finding them, checking their arguments, and running them."""

import re
import shlex
from contextlib import chdir
from typing import NamedTuple

import click

from arrowprof import Lake
from arrowprof.cli import arrowprof as command_line
from tests.support import ROOT, cli, run, tool

PAGES = ["README.md", *sorted(str(it.relative_to(ROOT)) for it in (ROOT / "docs").rglob("*.md"))]
_HEADING_OR_BLOCK = re.compile(r"^#+ ([^\n]+)|^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_GATE_FAILED = 3


class Example(NamedTuple):
    heading: str
    language: str
    code: str

    @property
    def can_run(self):
        """False if it needs a bucket, or a program such as a compiler or a profiler."""
        programs = {words[0] for words in commands(self.code)} if self.language == "sh" else set()
        return programs <= {"arrowprof", "duckdb"} and "s3://" not in self.code


def examples(page):
    heading = ""
    for title, language, code in _HEADING_OR_BLOCK.findall((ROOT / page).read_text()):
        heading = title or heading
        language = "sh" if code.startswith("arrowprof ") else language
        if language in ("sh", "sql", "python"):
            yield Example(heading, language, code)


def commands(script):
    """The words of each command, up to any pipe or redirection."""
    lines = (re.split(r" \d?[>|] ", line)[0] for line in script.replace("\\\n", " ").splitlines())
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def check_arguments(words):
    """Raises if a command, a flag or a choice is unknown, or something required is missing."""
    command, arguments = command_line, words[1:]
    while isinstance(command, click.Group):
        _, command, arguments = command.resolve_command(click.Context(command), arguments)
    try:
        command.make_context(command.name, arguments)
    except click.BadParameter as error:
        if "does not exist" not in error.message:  # The reader's own files.
            raise


def run_page(page, folder):
    """Run what can be, in order. Returns each heading's last rows, or its Python `answer`."""
    answers, names = {}, {}
    with chdir(folder):
        lake = Lake()
        for heading, language, code in (it for it in examples(page) if it.can_run):
            if language == "sh":
                for words in commands(code):
                    _run_command(lake, words)
            elif language == "sql":
                with lake.connect() as database:
                    for statement in database.extract_statements(code):
                        if (rows := database.sql(statement.query)) is not None:
                            answers[heading] = rows.pl()
            else:
                exec(code, names)
                if "answer" in names:
                    answers[heading] = names.pop("answer")
    return answers


def _run_command(lake, words):
    program, *arguments = words
    if program == "duckdb":
        assert run(tool(program), *arguments)
    elif arguments[0] != "shell":  # That waits for a person, and has a test of its own.
        status = _GATE_FAILED if "--fail-above" in arguments else 0
        assert "no rows" not in cli(lake, *arguments, status=status).stderr, words
