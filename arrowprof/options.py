"""Formats declare their options once, for the command line. This applies them to Python calls."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from arrowprof.errors import UsageError, did_you_mean


def resolve(
    declared: Sequence[click.Option], given: Mapping[str, Any], owner: str
) -> dict[str, Any]:
    """Every option's value: checked, converted and defaulted as on the command line."""
    options = {str(option.name): option for option in declared}
    defaults = {}
    for name, value in given.items():
        if name not in options:
            raise UsageError(f"{owner} has no option {name!r}.{did_you_mean(name, options)}")
        if value is not None:
            is_single = options[name].multiple and not isinstance(value, list | tuple)
            defaults[name] = [value] if is_single else value
    command = click.Command(owner, params=list(declared), add_help_option=False)
    try:
        return command.make_context(owner, [], default_map=defaults).params
    except click.UsageError as error:
        raise UsageError(error.format_message()) from error
