"""Public names are promises: they may be added to, and not taken back."""

import inspect

import arrowprof
from arrowprof import Lake
from tests import codes, surface


def test_every_promise_is_kept():
    promised = surface.promised()
    assert promised
    assert sorted(promised - surface.current()) == []


def test_the_manual_explains_every_code_and_no_other():
    assert codes.documented() == codes.emitted()


def test_returned_types_are_exported():
    methods = [it for name, it in vars(Lake).items() if callable(it) and name[0] != "_"]
    returned = {inspect.signature(it).return_annotation for it in methods}
    assert {it for it in returned if it.isidentifier()} - {"None"} <= set(arrowprof.__all__)


def test_only_what_a_format_or_a_query_declares_is_open_ended():
    methods = inspect.getmembers(Lake, inspect.isfunction)
    open_ended = {name for name, it in methods if inspect.getfullargspec(inspect.unwrap(it)).varkw}
    assert open_ended == {"ingest", "report", "export", "sql"}
