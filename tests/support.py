"""What tests have in common: the data, the reference tools and the command line."""

import json
import os
import shutil
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from arrowprof.cli import arrowprof as command_line
from arrowprof.lake.catalog.statements import is_current
from arrowprof.lake.connection import Connection, reporting_query_errors
from arrowprof.lake.store.folder import FolderStore
from arrowprof.registry import DEFINITIONS

ROOT = Path(__file__).parents[1]
DATA = ROOT / "data"
CORPUS = Path(os.environ.get("ARROWPROF_CORPUS") or ROOT.parent / "shared" / "corpus").resolve()
COMMAND = [sys.executable, "-m", "arrowprof"]
_READER_LOCK = threading.Lock()


def require(condition, reason):
    """Skip for want of a reference, unless this run must have them all, as .ci/run's must."""
    if not condition:
        (pytest.fail if os.environ.get("ARROWPROF_REQUIRE_REFERENCES") else pytest.skip)(reason)


def corpus(name):
    """A folder of the reference corpus."""
    require((CORPUS / name).is_dir(), "the reference corpus is not here; see docs/development.md")
    return CORPUS / name


def corpus_names(name, pattern):
    """Files to parametrize over. Without the corpus there is one, for `corpus` to skip."""
    found = (CORPUS / name).glob(pattern)
    return sorted(str(file.relative_to(CORPUS / name)) for file in found) or ["no-corpus"]


def tool(name):
    """The path of a reference tool."""
    path = shutil.which(name, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    require(path, f"{name} is not installed")
    return path


def run(*command, **options):
    """Run a program that must succeed, and return what it printed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_ordinary_user(*command):
    """Run a program for which file permissions count, as they do not for root."""
    if os.geteuid() == 0:
        command = (tool("setpriv"), "--bounding-set=-dac_override,-dac_read_search", *command)
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


def cli(lake, *arguments, status=0, input=None):
    """Run the command line in this process. The result has `stdout` and `stderr`."""
    result = CliRunner().invoke(
        command_line,
        list(map(str, arguments)),
        env={"ARROWPROF_LAKE": lake.location},
        input=input,
        catch_exceptions=False,
    )
    assert result.exit_code == status, result.output
    return result


def named_commands(command=command_line, name="arrowprof"):
    """Every command and group, with the words that call it."""
    yield name, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for word in command.list_commands(context):
            yield from named_commands(command.get_command(context, word), f"{name} {word}")


def rows(lake, query, **parameters):
    """A query's rows, as tuples."""
    store = lake._store
    is_plain = store.folder and ";" not in query  # Other statements would outlast the call.
    if not (is_plain and is_current(DEFINITIONS, manifest := store.manifest())):
        with lake._opened() as connection:
            return connection.fetch(query, **parameters)
    with _READER_LOCK, reporting_query_errors():
        reader = _reader()
        reader.store = store
        reader.show(manifest)
        return reader.fetch(query, **parameters)


@cache
def _reader():
    """One connection for all lakes, since loading the catalog takes longer than most queries."""
    return Connection(FolderStore(ROOT), DEFINITIONS)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]
