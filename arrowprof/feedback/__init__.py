"""Profiles that go back to compilers and to BOLT."""

from arrowprof.feedback.exports import EXPORTS
from arrowprof.lake.catalog.definitions import Module

__all__ = ["EXPORTS", "MODULES"]

MODULES: tuple[Module, ...] = ()
