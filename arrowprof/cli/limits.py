"""`--jobs` and `--memory`, which every command takes."""

import os

import click

from arrowprof.core import limits


def _export(ctx: click.Context, variable: str, value: object) -> None:
    """Set a variable until the command ends."""
    before = os.environ.get(variable)
    os.environ[variable] = str(value)
    if before is None:
        ctx.call_on_close(lambda: os.environ.pop(variable))
    else:
        ctx.call_on_close(lambda: os.environ.update({variable: before}))


def _bound_threads(ctx: click.Context, _: click.Parameter, jobs: int | None) -> None:
    if jobs:
        for variable in (limits.JOBS_VARIABLE, *limits.POOL_VARIABLES):
            _export(ctx, variable, jobs)


def _bound_memory(ctx: click.Context, _: click.Parameter, size: str | None) -> None:
    if size:
        limits.parse_memory(size)  # A bad size is refused before the command makes anything.
        _export(ctx, limits.MEMORY_VARIABLE, size)


OPTIONS = (
    click.Option(
        ["--jobs", "-j"],
        type=click.IntRange(1),
        metavar="N",
        envvar=limits.JOBS_VARIABLE,
        callback=_bound_threads,
        expose_value=False,
        help="Use this many cores. Default: all that the command may use.",
    ),
    click.Option(
        ["--memory"],
        metavar="SIZE",
        envvar=limits.MEMORY_VARIABLE,
        callback=_bound_memory,
        expose_value=False,
        help="Stay within this much memory, such as 2GB, by spilling to disk and by fewer jobs.",
    ),
)
