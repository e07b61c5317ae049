"""What the commands that rank and compare figures have in common."""

from collections.abc import Callable
from pathlib import Path

import click

metric_option = click.option(
    "--metric", "metrics", metavar="GLOB", multiple=True, help="Keep to these metrics."
)
by_option = click.option("--by", metavar="KEY", help="Take each value of this label apart.")
pool_option = click.option(
    "--pool",
    metavar="KEY",
    multiple=True,
    help="Take runs for repeats of one another, whatever their values of this label.",
)


def order_options(command: Callable[..., None]) -> Callable[..., None]:
    """Those that order the values of --along."""
    git = click.option(
        "--git",
        metavar="REPO",
        type=click.Path(file_okay=False, path_type=Path),
        help="Order the values as this repository orders those commits, not by time.",
    )
    sort = click.option("--sort-labels", is_flag=True, help="Sort the values: v1.9 before v1.10.")
    return git(sort(command))


def history_options(command: Callable[..., None]) -> Callable[..., None]:
    """Those of the commands that follow figures along a label."""
    along = click.option(
        "--along", metavar="KEY", required=True, help="The label to follow, such as commit."
    )
    return along(order_options(by_option(pool_option(command))))
