"""Write docs/schema/ from the declarations and the SQL: `just schema`."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arrowprof import Lake
from arrowprof.api import opened
from arrowprof.formats import FORMATS
from arrowprof.lake.catalog.describe import columns_of
from arrowprof.lake.connection import Connection

FOLDER = Path(__file__).parent / "schema"
NOTE = "Written by `just schema`. `arrowprof tables [NAME]` prints the same."


def pages(connection: Connection) -> dict[str, str]:
    """The text of a page per format, and of one for what belongs to none, by file name."""
    entries = connection.definitions.entries
    views = {entry.name for entry in entries if entry.kind == "view"}
    lines = {}
    for entry in entries:
        subject = entry.subject if entry.subject in FORMATS else "common"
        page = lines.setdefault(f"{subject}.md", [f"# Schema: {subject}", "", NOTE])
        page += ["", f"## `{entry.usage}` ({entry.kind})", "", _escaped(entry.meaning)]
        if entry.has_rows and not (entry.kind == "macro" and entry.name in views):
            page += ["", "| Column | Type | Meaning |", "|---|---|---|"]
            columns = columns_of(connection, entry)
            page += [f"| `{name}` | {type} | {_escaped(it or '')} |" for name, type, it in columns]
    return {name: "\n".join(page) + "\n" for name, page in lines.items()}


@contextmanager
def empty_lake() -> Iterator[Connection]:
    with tempfile.TemporaryDirectory() as folder:
        Lake(folder).ingest()
        with opened(Lake(folder)) as connection:
            yield connection


def _escaped(text: str) -> str:
    return text.replace("|", r"\|").replace("*", r"\*").replace("<", "&lt;")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with empty_lake() as connection:
        for name, text in pages(connection).items():
            (FOLDER / name).write_text(text, "utf-8")
