"""What the commands about sampled call stacks have in common."""

from collections.abc import Callable

import click

from arrowprof.cli.output import Look

CALLS = Look(headings=("symbol", "namesake", "metric"))

inline_option = click.option(
    "--inline/--no-inline",
    default=True,
    help="Whether an inlined function is a frame of its own, as it is by default.",
)
_SAMPLE_OPTIONS = (
    click.option("--thread", metavar="GLOB|TID", help="Keep to the samples of these threads."),
    click.option("--process", metavar="GLOB|PID", help="Keep to the samples of these processes."),
    click.option(
        "--time",
        metavar="START,END",
        help="Keep to the samples in this window. Each end is seconds on the recording's clock, "
        "+SECONDS after its first sample, a percentage, or nothing.",
    ),
)


def sample_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SAMPLE_OPTIONS):
        command = option(command)
    return command
