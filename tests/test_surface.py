"""Public names are promises: they may be added to, and not taken back."""

import inspect
import re

import arrowprof
from arrowprof import Lake
from arrowprof.formats import FORMATS
from arrowprof.registry import CODES
from tests import surface
from tests.support import ROOT


def test_every_promise_is_kept():
    promised = surface.promised()
    assert promised
    assert sorted(promised - surface.current()) == []


def test_every_code_that_is_declared_is_used_and_sql_uses_no_other():
    for owner, codes in CODES.items():
        is_format = owner in FORMATS
        python = _text(ROOT / "arrowprof" / (f"formats/{owner}" if is_format else ""), "py")
        sql = _text(ROOT / "sql" / (f"formats/{owner}" if is_format else "models"), "sql")
        sql += " ".join(f"'{kind}_mismatch'" for kind in re.findall(r"WHEN '(\w+)' THEN", sql))
        names = {code.name for code in codes}
        assert {
            name for name in names if name.upper() not in python and f"'{name}'" not in sql
        } == set()
        spelled = re.findall(r"'(?:info|warning|error)'(?: AS severity)?,\s+'(\w+)'", sql)
        assert not is_format or set(spelled) - {"info", "warning"} <= names


def _text(folder, suffix):
    return "".join(f.read_text() for f in folder.rglob(f"*.{suffix}") if f.name != "codes.py")


def test_returned_types_are_exported():
    methods = [it for name, it in vars(Lake).items() if callable(it) and name[0] != "_"]
    returned = {inspect.signature(it).return_annotation for it in methods}
    assert {it for it in returned if it.isidentifier()} - {"None"} <= set(arrowprof.__all__)


def test_only_what_a_format_or_a_query_declares_is_open_ended():
    methods = inspect.getmembers(Lake, inspect.isfunction)
    open_ended = {name for name, it in methods if inspect.getfullargspec(inspect.unwrap(it)).varkw}
    assert open_ended == {"ingest", "report", "export", "sql"}
