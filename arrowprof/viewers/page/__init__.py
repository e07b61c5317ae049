"""`html`: one page that needs no network.

SQL reduces each picture to a bounded number of marks, `sections` words what that left out, and
`page.js` draws the marks with the plotly.js that the plotly package carries.
"""

import gzip
import hashlib
from base64 import b64encode
from importlib.resources import files

import jinja2

from arrowprof.core.conditions import Conditions
from arrowprof.core.quantities import quantity
from arrowprof.io.paths import path_text
from arrowprof.lake.connection import Connection
from arrowprof.viewers.page import sections
from arrowprof.viewers.page.changes import changes
from arrowprof.viewers.page.privacy import with_short_paths


def render(
    connection: Connection,
    base: Conditions = (),
    head: Conditions = (),
) -> bytes:
    shown = [changes(connection, base, head)] if base or head else []
    shown += [section for section in sections.gather(connection) if section.panels or section.notes]
    content = {
        "lake": path_text(connection.store.name).rstrip("/").rpartition("/")[2],
        "selection": list(connection.selection),
        "sections": shown,
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["quantity"] = quantity
    script = (files(__name__) / "page.js").read_text("utf-8")
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    page = environment.get_template("page.html").render(
        with_short_paths(connection, content),
        script=script,
        script_hashes=[_sha256(script.encode()), _sha256(plotly)],
        # This takes the library from 4.7 MB to 1.9.
        plotly=_base64(gzip.compress(plotly, compresslevel=6, mtime=0)),
    )
    return page.encode()


def _sha256(content: bytes) -> str:
    return _base64(hashlib.sha256(content).digest())


def _base64(content: bytes) -> str:
    return b64encode(content).decode()
