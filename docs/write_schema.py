"""Write docs/schema/ from the declarations and the SQL: `just schema`."""

import tempfile
from collections import defaultdict
from pathlib import Path

from arrowprof import Lake
from arrowprof.formats import FORMATS

FOLDER = Path(__file__).parent / "schema"
NOTE = "Written by `just schema`. `arrowprof tables [NAME]` prints the same."
COLUMNS = """SELECT table_name, column_name, data_type, comment FROM duckdb_columns
             WHERE database_name = 'lake' AND table_name NOT GLOB '_*' ORDER BY column_index"""
PARAMETERS = """SELECT function_name, array_to_string(parameters, ', ') FROM duckdb_functions()
                WHERE database_name = 'lake'"""


def pages() -> dict[str, str]:
    """The text of a page per format, and of one for what belongs to none, by file name."""
    with tempfile.TemporaryDirectory() as folder:
        Lake(folder).ingest()
        with Lake(folder).connect() as connection:
            columns = defaultdict(list)
            for table, *cells in connection.fetch(COLUMNS):
                columns[table].append("| `{}` | {} | {} |".format(*map(_escaped, cells)))
            parameters = dict(connection.fetch(PARAMETERS))
    lines = {}
    for entry in connection.definitions.entries:
        subject = entry.subject if entry.subject in FORMATS else "common"
        page = lines.setdefault(f"{subject}.md", [f"# Schema: {subject}", "", NOTE])
        arguments = f"({parameters[entry.name]})" if entry.kind == "macro" else ""
        page += ["", f"## `{entry.name}{arguments}` ({entry.kind})", "", _escaped(entry.meaning)]
        if entry.kind != "macro":
            page += ["", "| Column | Type | Meaning |", "|---|---|---|", *columns[entry.name]]
    return {name: "\n".join(page) + "\n" for name, page in lines.items()}


def _escaped(text: str) -> str:
    return text.replace("|", r"\|").replace("*", r"\*").replace("<", "&lt;")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text, "utf-8")
