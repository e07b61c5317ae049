"""The codes of findings: those that the source can emit, and those that the manual explains.

Both are sets of `OWNER CODE`, where the owner is a format's name, or `any`.
"""

import re

from arrowprof.formats import FORMATS
from tests.support import ROOT

_SEVERITY = "(?:info|warning|error)"
# Each way in which the source spells a code. Every group that matches is one.
_EMITTED = (
    rf"""\.diagnose\(\s*"{_SEVERITY}",\s+"(\w+)",""",
    r"""\.(?:warn_once|_skip)\(\s*"(\w+)",""",
    r"""\b(?:(?:Finding|Refusal|Failure|kind)\(|cls\(input)\s*[^"\n]+, "(\w+)",""",
    r"""\n(?:NOT_FOUND|UNREADABLE) = "(\w+)"\n""",
    rf"""'{_SEVERITY}'(?:\)? AS severity)?,\s+'(?!{_SEVERITY}')(\w+)'[, ]""",
    r"""'(\w+)', '(\w+)'\) AS code""",
)
# Codes that reach their finding through a variable: the stretch that lists them, and their form.
_LISTED = {
    "arrowprof/formats/rocprof/csv/blocks.py": (r"WARNINGS = \{.*?\n\}", r'"(\w+)":', "{}"),
    "arrowprof/formats/llvm/raw_reader.py": (r"def _suspicions.*", r'yield \(\s+"(\w+)",', "{}"),
    "sql/formats/llvm/dedup.sql": (r"WHERE reason IN \(.*?\)", r"'(\w+)'", "{}"),
    "sql/formats/llvm/merge.sql": (
        r"WHEN NOT counters_fit .*? AS mismatch",
        r"'(\w+)'",
        "{}_mismatch",
    ),
}


def emitted():
    files = (*ROOT.glob("arrowprof/**/*.py"), *ROOT.glob("sql/**/*.sql"))
    return {
        f"{file.parent.name if file.parent.name in FORMATS else 'any'} {code}"
        for file in files
        for code in _codes_in(file)
    }


def _codes_in(file):
    text = file.read_text()
    for pattern in _EMITTED:
        yield from (code for match in re.finditer(pattern, text) for code in match.groups())
    if listed := _LISTED.get(file.relative_to(ROOT).as_posix()):
        stretch, code, form = listed
        yield from map(form.format, re.findall(code, re.search(stretch, text, re.DOTALL)[0]))


def documented():
    _, *sections = (ROOT / "docs/diagnostics.md").read_text().split("\n## ")
    return {
        f"{owner[1] if owner else 'any'} {code}"
        for section in sections
        for owner in [re.match(r".*`(\w+)`", section)]
        for code in re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)
    }
