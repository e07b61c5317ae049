"""Profiles that go back to compilers and to BOLT: feedback-directed optimization, `_fdo` in SQL.

choice       which binaries, recordings and events go in
build        a SampleProfile, from lines (autofdo.sql), from `probes` or from `merging` others
*_writer     a SampleProfile as LLVM's text and extbinary, and as GCC's gcov
bolt         BOLT's profile, which is of addresses
"""

from arrowprof.feedback.exports import EXPORTS
from arrowprof.lake.catalog.definitions import Module
from arrowprof.models import feedback

__all__ = ["EXPORTS", "MODULES"]

MODULES = (
    Module("folding", sql=("feedback/fold",)),
    feedback.MODULE,
    Module(
        "feedback",
        needs=("binaries", "addresses", "folding", feedback.MODULE.name),
        sql=[f"feedback/{name}" for name in ("choice", "autofdo", "probes", "merge", "bolt")],
    ),
)
