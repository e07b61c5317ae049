"""`export sample-text`, `sample-extbinary`, `gcov` and `bolt`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from arrowprof.formats.base import ALLOW_INCOMPLETE, Export

if TYPE_CHECKING:
    from arrowprof.lake.connection import Connection


def sample_text(connection: Connection, **options: Any) -> list[bytes]:
    """An LLVM sample profile (AutoFDO) of recordings, or a merge of such profiles, as text.

    It is made from branch stacks or, if the binary has none, from plain samples, and is by
    pseudo-probes if the binary has them.

    \b
    Example:
      arrowprof export sample-text --binary build/server -o server.prof
    """
    from arrowprof.feedback.build import make_profile
    from arrowprof.feedback.text_writer import as_text

    return [as_text(make_profile(connection, **options))]


def sample_extbinary(connection: Connection, **options: Any) -> list[bytes]:
    """An LLVM sample profile (AutoFDO), as sample-text, in the compact binary format.

    \b
    Example:
      arrowprof export sample-extbinary --select branch=main -o server.afdo
    """
    from arrowprof.feedback.build import make_profile
    from arrowprof.feedback.extbinary_writer import as_extbinary

    return [as_extbinary(make_profile(connection, **options))]


def gcov(connection: Connection, **options: Any) -> list[bytes]:
    """A profile of recordings for GCC's -fauto-profile, as create_gcov writes.

    \b
    Example:
      arrowprof export gcov --binary build/server -o server.gcov
    """
    from arrowprof.feedback.build import make_gcc_profile
    from arrowprof.feedback.gcov_writer import as_gcov

    return [as_gcov(*make_gcc_profile(connection, **options))]


def bolt(connection: Connection, **options: Any) -> list[bytes]:
    """A profile of recordings for `llvm-bolt -data`, as perf2bolt writes.

    It is made from branch stacks or, if the binary has none, from plain samples.

    \b
    Example:
      arrowprof export bolt --binary build/server -o server.fdata
    """
    from arrowprof.feedback.bolt import make_fdata

    return [make_fdata(connection, **options)]


_RECORDINGS = (
    click.Option(
        ["--binary"],
        type=click.Path(),
        metavar="ELF",
        multiple=True,
        help="The binary to profile: a file, a folder to look in, or the name or build id of one "
        "that the lake has. Default: the only program with DWARF.",
    ),
    click.Option(
        ["--event"],
        metavar="NAME",
        help="The event to use. Default: cycles, a clock or instructions, or else the first.",
    ),
)
_LLVM = (
    click.Option(
        ["--inputs"],
        type=click.Choice(["recordings", "profiles", "all"]),
        help="Use recordings, the sample profiles that were ingested, or both. "
        "Default: recordings, if there are any.",
    ),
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
)
_GCOV_VERSION = click.Option(
    ["--gcov-version"],
    type=click.IntRange(1, 2),
    help="1 up to GCC 11, and 2 for GCC 12 to 15. Default: for the GCC that built the binary.",
)
EXPORTS = (
    Export("sample-text", sample_text, (*_RECORDINGS, *_LLVM, ALLOW_INCOMPLETE)),
    Export("sample-extbinary", sample_extbinary, (*_RECORDINGS, *_LLVM, ALLOW_INCOMPLETE)),
    Export("gcov", gcov, (*_RECORDINGS, _GCOV_VERSION, ALLOW_INCOMPLETE)),
    Export("bolt", bolt, (*_RECORDINGS, ALLOW_INCOMPLETE)),
)
