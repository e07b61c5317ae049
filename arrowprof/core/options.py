"""What Python calls accept. Wherever they take several of a thing, they take one too."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from arrowprof.core.errors import UsageError, did_you_mean

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
Texts = str | Iterable[str]
Constants = Mapping[str, float] | Texts
"""A mapping, or NAME=NUMBER strings."""


def as_list(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def path_list(*groups: Paths) -> list[str]:
    lists = ([group] if isinstance(group, str | os.PathLike) else group for group in groups)
    return [os.fspath(path) for paths in lists for path in paths]


def resolve(
    declared: Sequence[click.Option], given: Mapping[str, Any], owner: str
) -> dict[str, Any]:
    """The value of each option that a format declares, checked as on the command line."""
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
