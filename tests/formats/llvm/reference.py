"""The content of a text profile, read without arrowprof, so that two can be compared."""

from collections import Counter
from dataclasses import dataclass, field

from arrowprof.core.options import resolve
from arrowprof.registry import EXPORTS
from tests.support import run, tool

EXTERNAL = "** External Symbol **"
KINDS = ("indirect_call", "memop_size", "vtable")


@dataclass
class Function:
    counts: list
    bitmap: list = field(default_factory=list)
    sites: dict = field(default_factory=dict)
    """By kind and index: the count of each target. LLVM's order of equal counts is arbitrary."""


@dataclass
class Content:
    directives: set = field(default_factory=set)
    traces: list = field(default_factory=list)
    functions: dict = field(default_factory=dict)
    """By name and hash."""

    def counts(self, name):
        (function,) = (function for (own, _), function in self.functions.items() if own == name)
        return function.counts


def parse(text):
    lines = [line for line in reversed(text.splitlines()) if line and line[0] != "#"]
    content = Content()

    def numbers(count):
        return [int(lines.pop(), 0) for _ in range(int(count))]

    while lines and lines[-1].startswith(":"):
        content.directives.add(directive := lines.pop())
        if directive == ":temporal_prof_traces":
            traces, _ = numbers(2)
            content.traces = [(int(lines.pop()), lines.pop()) for _ in range(traces)]
    while lines:
        key = lines.pop(), int(lines.pop())
        content.functions[key] = function = Function(numbers(lines.pop()))
        if lines and lines[-1].startswith("$"):
            function.bitmap = numbers(lines.pop()[1:])
        for _ in range(int(lines.pop()) if lines and lines[-1].isdigit() else 0):
            kind, sites = numbers(2)
            for site in range(sites):
                function.sites[KINDS[kind], site] = targets = Counter()
                for _ in range(int(lines.pop())):
                    target, _, count = lines.pop().rpartition(":")
                    targets[target] += int(count)
    return content


def read(file):
    return parse(file.read_text())


def llvm_merge(*arguments, version=22):
    """What llvm-profdata makes of these files and options."""
    command = (tool(f"llvm-profdata-{version}"), "merge", "--text", "--keep-vtable-symbols", "-j=1")
    return parse(run(*command, *arguments, "-o", "-"))


def export(connection, kind, *files, **options):
    """The bytes that an export of only these files has. Sharing a connection saves its setup."""
    connection.fetch("RESET VARIABLE selected_sources")
    ids = dict(connection.fetch("SELECT path, source_id FROM sources"))
    connection.keep_to([ids[str(file.resolve())] for file in files])
    exporter = EXPORTS[kind]
    return b"".join(exporter.run(connection, **resolve(exporter.options, options, kind)))


def merged(connection, *files, **options):
    return parse(export(connection, "proftext", *files, **options).decode())
