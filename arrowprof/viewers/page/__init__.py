"""`html`: one page that needs no network.

sql/viewers/page/   rows for each section, from the models and the analyses
contents            which sections there are, and of which runs; a module for each words them
parts               what a section is made of, and the limits on it
packing             millions of integers in little space
privacy             takes out absolute paths
templates/          the tables, and the style
scripts/            the charts, drawn in the browser with no library
"""

import hashlib
from base64 import b64encode
from collections.abc import Iterator
from importlib.resources import files

import jinja2
import msgspec

from arrowprof.core.quantities import quantity
from arrowprof.io.paths import path_text
from arrowprof.lake.connection import Connection
from arrowprof.viewers.page.contents import Request, gather
from arrowprof.viewers.page.privacy import with_short_paths

__all__ = ["Request", "render"]

_LAST_SCRIPT = "start.js"


def render(connection: Connection, request: Request) -> Iterator[bytes]:
    content = {
        "title": _title(connection),
        "selection": list(connection.selection),
        "sections": gather(connection, request),
    }
    script = _script()
    pieces = _template().generate(
        with_short_paths(connection, content),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return map(str.encode, pieces)


def _title(connection: Connection) -> str:
    """The name of the only source, or else of the lake."""
    paths = [path for (path,) in connection.fetch("SELECT path FROM sources LIMIT 2")]
    path: str = paths[0] if len(paths) == 1 else path_text(connection.store.name)
    return path.rstrip("/").rpartition("/")[2]


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["quantity"] = quantity
    # msgspec writes bytes in base64, and NaN as null, which a browser can parse.
    environment.policies["json.dumps_function"] = lambda value: msgspec.json.encode(value).decode()
    environment.policies["json.dumps_kwargs"] = {}
    return environment.get_template("page.html")


def _script() -> str:
    """The files of scripts/ as one module. All but the last only define things."""
    scripts = (files(__name__) / "scripts").iterdir()
    in_order = sorted(scripts, key=lambda file: (file.name == _LAST_SCRIPT, file.name))
    return "\n".join(file.read_text("utf-8") for file in in_order if file.name.endswith(".js"))
