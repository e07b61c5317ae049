"""The flags of a project's arrowprof.toml, as the defaults of a command."""

import logging
from typing import Any

import click
from click.core import ParameterSource

from arrowprof.core.errors import UsageError
from arrowprof.core.project import find_settings

log = logging.getLogger(__name__)


class Configured(click.Command):
    """A flag on the command line replaces that of the settings."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # The shell is completing a word.
            return super().parse_args(ctx, args)
        ctx.default_map = defaults(str(self.name), self.params)
        try:
            return super().parse_args(ctx, args)
        except click.BadParameter as error:
            if error.param and is_from_settings(ctx, str(error.param.name)):
                error.param_hint = f"{error.param.opts[0][2:]!r} of arrowprof.toml"
            raise

    def invoke(self, ctx: click.Context) -> Any:
        if taken := [p.opts[0] for p in self.params if is_from_settings(ctx, str(p.name))]:
            log.info("arrowprof.toml gives %s.", ", ".join(taken))
        return super().invoke(ctx)


def is_from_settings(context: click.Context, name: str) -> bool:
    return context.get_parameter_source(name) is ParameterSource.DEFAULT_MAP


def defaults(command: str, parameters: list[click.Parameter]) -> dict[str, Any]:
    """What the settings give a command, for those of its parameters that are named here."""
    if not (settings := find_settings()):
        return {}
    found: dict[str, Any] = {}
    for parameter in parameters:
        flag = parameter.opts[0].removeprefix("--")
        if (given := settings.flags.get(command, {}).get(flag)) is None:
            continue
        if isinstance(given, list) and not parameter.multiple:
            raise UsageError(f"{settings.file}: {flag} takes one value, not a list")
        texts = list(map(str, given if isinstance(given, list) else [given]))
        if isinstance(parameter.type, click.Path):
            texts = list(map(settings.located, texts))
        found[str(parameter.name)] = texts if parameter.multiple else texts[0]
    return found
