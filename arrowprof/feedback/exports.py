"""`export sample-text` and `export sample-extbinary`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from arrowprof.feedback.profile_writers import as_extbinary, as_text
from arrowprof.formats.base import ALLOW_INCOMPLETE, Export

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection


def sample_text(connection: Connection, **options: Any) -> list[bytes]:
    """An LLVM sample profile (AutoFDO) of perf recordings, as text.

    It is made from branch stacks or, if the binary has none, from plain samples.

    \b
    Example:
      arrowprof export sample-text --binary build/server -o server.prof
    """
    from arrowprof.feedback.build import make_profile

    return [as_text(make_profile(connection, **options))]


def sample_extbinary(connection: Connection, **options: Any) -> list[bytes]:
    """An LLVM sample profile (AutoFDO) of perf recordings, in the compact binary format.

    It is made from branch stacks or, if the binary has none, from plain samples.

    \b
    Example:
      arrowprof export sample-extbinary --select branch=main -o server.afdo
    """
    from arrowprof.feedback.build import make_profile

    return [as_extbinary(make_profile(connection, **options))]


_OPTIONS = (
    click.Option(
        ["--binary"],
        type=click.Path(),
        metavar="ELF",
        multiple=True,
        help="The binary to profile: a file, a folder to look in, or the name or build id of one "
        "that the lake has. Default: the only program with DWARF.",
    ),
    click.Option(["--event"], metavar="NAME", help="Keep to this event's samples."),
    click.Option(
        ["--discriminators"],
        type=click.Choice(["decoded", "raw"]),
        default="decoded",
        show_default=True,
        help="Write a discriminator's base, or all of it.",
    ),
    click.Option(
        ["--call-counts"],
        type=click.Choice(["sum", "last"]),
        default="sum",
        show_default=True,
        help="For calls from one line to one function: add them, or keep the last as AutoFDO does.",
    ),
    ALLOW_INCOMPLETE,
)
EXPORTS = (
    Export("sample-text", sample_text, _OPTIONS),
    Export("sample-extbinary", sample_extbinary, _OPTIONS),
)
