"""Write docs/schema/ and docs/diagnostics.md from the declarations: `just reference`."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arrowprof import Lake
from arrowprof.formats import FORMATS
from arrowprof.lake.catalog.describe import columns_of
from arrowprof.lake.connection import Connection
from arrowprof.registry import CODES

FOLDER = Path(__file__).parent
NOTE = "Written by `just reference`. `arrowprof tables [NAME]` prints the same."


DIAGNOSTICS = """\
# Diagnostics

Written by `just reference`. Every finding has a `code`, which later versions keep, and a `message`,
whose wording may change.

```sql
SELECT severity, code, count(*) AS findings FROM diagnostics GROUP BY ALL ORDER BY ALL;
```

| Severity | Meaning |
|---|---|
| failure | The ingest's exit status is 1. A file that could not be read is in `failures`, and an \
`error` in `diagnostics`. |
| error | The source is in the lake, and some views lack part of it. |
| warning | Something is missing or suspect, and may change an answer. |
| info | For the record. |

The tables give the worst severity that a code can have. Codes marked † are not stored: they are
only in the ingest's summary, as `--json` prints it and `Lake.ingest` returns it. A source with a
code marked ‡ lacks part of what its run did, so a gate does not pass over it.
"""


def pages(connection: Connection) -> dict[str, str]:
    """The text of each page, by its path under docs/."""
    return {"diagnostics.md": _diagnostics(), **_schema(connection)}


def _diagnostics() -> str:
    lines = []
    for owner in sorted(CODES, key=lambda owner: owner != "core"):
        title = {"core": "Any format", "binaries": "Binaries"}.get(owner, f"Format `{owner}`")
        lines += ["", f"## {title}", "", "| Code | Severity | Meaning |", "|---|---|---|"]
        for code in CODES[owner]:
            marks = ("" if code.is_stored else " †") + (" ‡" if code.loses_data else "")
            lines.append(f"| `{code.name}` | {code.severity}{marks} | {code.meaning} |")
    return DIAGNOSTICS + "\n".join(lines) + "\n"


def _schema(connection: Connection) -> dict[str, str]:
    """A page per format, and one for what belongs to none."""
    entries = connection.definitions.entries
    views = {entry.name for entry in entries if entry.kind == "view"}
    lines = {}
    for entry in entries:
        subject = entry.module if entry.module in (*FORMATS, "binaries") else "common"
        page = lines.setdefault(f"schema/{subject}.md", [f"# Schema: {subject}", "", NOTE])
        page += ["", f"## `{entry.usage}` ({entry.kind})", "", _escaped(entry.meaning)]
        if entry.has_rows and not (entry.kind == "macro" and entry.name in views):
            page += ["", "| Column | Type | Meaning |", "|---|---|---|"]
            columns = columns_of(connection, entry)
            page += [
                f"| `{name}` | {type} | {_escaped(text or '')} |" for name, type, text in columns
            ]
    return {name: "\n".join(page) + "\n" for name, page in lines.items()}


@contextmanager
def empty_lake() -> Iterator[Connection]:
    with tempfile.TemporaryDirectory() as folder:
        Lake(folder).ingest()
        with Lake(folder)._opened() as connection:
            yield connection


def _escaped(text: str) -> str:
    return text.replace("|", r"\|").replace("*", r"\*").replace("<", "&lt;")


if __name__ == "__main__":
    with empty_lake() as connection:
        for name, text in pages(connection).items():
            (FOLDER / name).write_text(text, "utf-8")
