"""The formats that arrowprof reads: every package here, each with its `FORMAT`."""

from importlib import import_module
from pkgutil import iter_modules

from arrowprof.formats.base import Format

FORMATS: dict[str, Format] = {
    format.name: format
    for format in (
        import_module(f"{__name__}.{package.name}").FORMAT
        for package in iter_modules(__path__)
        if package.ispkg
    )
}
INGEST_OPTIONS = tuple(option for format in FORMATS.values() for option in format.ingest_options)
