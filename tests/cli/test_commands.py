import csv
import io
import json
import os
import pty
import re
import subprocess
import termios
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest

from arrowprof import Lake, UsageError
from arrowprof.cli.output import ROW_FORMATS
from arrowprof.core.quoting import literal
from tests.samples import DAMAGED, write
from tests.support import COMMAND, DATA, cli, json_lines, run


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("lake"))
    lake.ingest(DATA / "iree")
    lake.label({"device": "gpu"}, paths=DATA / "iree" / "mlp_vulkan.ireeprof")
    return lake


def test_integers_stay_exact_in_every_format(demo, tmp_path):
    top = 2**64 - 1
    query = f"""SELECT max(id) AS id, sum(id) AS total, [total] AS totals
                FROM (SELECT {top}::UBIGINT AS id FROM range(2))"""
    assert json_lines(cli(demo, "sql", query, "--format", "jsonl").stdout) == [
        {"id": top, "total": 2 * top, "totals": [2 * top]}
    ]
    assert (
        cli(demo, "sql", query, "--format", "csv").stdout
        == f"id,total,totals\n{top},{2 * top},[{2 * top}]\n"
    )
    assert f" {2 * top} " in cli(demo, "sql", query).stdout
    cli(demo, "sql", query, "-o", tmp_path / "out.parquet")
    expected = [{"id": top, "total": Decimal(2 * top), "totals": [Decimal(2 * top)]}]
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == expected
    assert demo.sql(query).to_pylist() == expected


def test_a_spreadsheet_gets_no_formula_and_rounds_no_id(demo):
    query = "SELECT '=1+1' AS a, ' @x' AS b, 'a=b' AS c, -5 AS d, 1234567890123456 AS e"
    text = cli(demo, "sql", query, "--format", "spreadsheet").stdout
    assert [*csv.reader(io.StringIO(text))][1] == [
        "'=1+1",
        "' @x",
        "a=b",
        "-5",
        "'1234567890123456",
    ]


def test_csv_guards_what_a_spreadsheet_would_run_and_nothing_else(demo):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "-[Foo bar]+cmd|' /C calc'!A0"]
    names = ["-[Foo bar]", "+[Foo(Cat) a:b:]", "-[Foo bar].cold.1", "@f@8", "-5", "-1e-3", "a=b"]
    texts = ", ".join(map(literal, formulas + names))
    query = f"""SELECT unnest([{texts}]) AS "=text", '=x'::ENUM('=x') AS "-[A b]", -5 AS n"""
    header, *lines = csv.reader(io.StringIO(cli(demo, "sql", query, "--format", "csv").stdout))
    assert header == ["'=text", "-[A b]", "n"]
    guarded = [f"'{formula}" for formula in formulas]
    assert lines == [[text, "'=x", "-5"] for text in guarded + names]
    as_json = json_lines(cli(demo, "sql", query, "--format", "jsonl").stdout)
    assert [row["=text"] for row in as_json] == formulas + names


@pytest.mark.parametrize(
    "command", ["runs", "top", "tables", "derive --list", "report iree-dispatch"]
)
def test_a_command_starts_one_duckdb(demo, monkeypatch, command):
    started = []
    connect = duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda **config: started.append(1) or connect(**config))
    monkeypatch.delattr(duckdb, "from_arrow")  # Which would start the default one.
    assert cli(demo, *command.split()).stdout
    assert started == [1]


def test_a_session_keeps_to_one_commit_and_its_selection(lake, tmp_path):
    lake.ingest(write(tmp_path / "first", {"a": 1}), labels="a=b")
    lake.ingest(write(tmp_path / "other", {"a": 2}), labels="a=c")
    with lake.session("a=b") as session:
        assert session.top().to_arrow_table() == lake.top(select="a=b")
        lake.ingest(write(tmp_path / "later", {"a": 3}), labels="a=b")
        assert len(session.runs()) == 1
    assert len(lake.runs(select="a=b")) == 2


def test_rows_go_to_standard_output_and_notes_to_standard_error(demo):
    result = cli(demo, "report", "iree-dispatch", "--filter", "*matmul*x64_f32", "--format", "csv")
    (row,) = csv.DictReader(io.StringIO(result.stdout))
    assert (row["key"], row["count"], row["total_ns"]) == (
        "main_dispatch_0_matmul_32x128x64_f32",
        "20",
        "16554568",
    )
    assert result.stderr.startswith("warning: ")


def test_a_table_has_units_and_says_what_it_leaves_out(demo):
    words = ("report", "iree-dispatch", "--select", "device=gpu")
    result = cli(demo, *words)
    assert re.search(r"128x64_f32 +20 +16.55 ms", result.stdout)
    assert "stddev" not in result.stdout
    assert "--format wide also shows executable_id, " in result.stderr
    assert "551.33 µs" in cli(demo, *words, "--format", "wide").stdout


def test_sums_divide_in_every_way_to_python(demo, tmp_path):
    query = "SELECT sum(n) AS value, [value] AS listed FROM unnest([3, 1]) AS _(n) GROUP BY n"
    cli(demo, "sql", query, "-o", tmp_path / "sums.parquet")
    with demo.session() as session:
        frames = [session.sql(query).pl(), pl.read_parquet(tmp_path / "sums.parquet")]
        for frame in (*frames, pl.from_arrow(demo.sql(query))):
            assert sorted(frame["value"] / frame["value"].sum()) == [0.25, 0.75]
            assert frame.schema["listed"] == pl.List(pl.Int64)
        assert session.top().pl().schema["value"] == pl.Int64
        assert session.table("hotspots").pl().schema["value"] == pl.Int64
        assert session.scan("hotspots").collect_schema()["value"] == pl.Int64
        assert session.report("iree-counter").pl().schema["samples"] == pl.Int64
        session.sql("CREATE SEQUENCE asked")
        assert session.sql("SELECT sum(nextval('asked'))").fetchall() == [(1,)]


def test_labels_are_columns(demo):
    query = """SELECT label.device, count(*) AS n FROM sources JOIN source_labels USING (source_id)
               GROUP BY ALL ORDER BY n"""
    assert demo.sql(query).to_pydict() == {"device": ["gpu", None], "n": [1, 3]}
    assert demo.table("runs", labels="device")["device"].drop_null().to_pylist() == ["gpu"]
    dispatches = demo.scan("iree_dispatch_events", labels="device")
    assert dispatches.filter(device="gpu").select(pl.len()).collect().item() == 60


def test_a_folder_of_parquet_for_each_table(demo, tmp_path):
    write(tmp_path / "runs", {"_notes": b"mine"})
    tables = ("--table=runs", "--table=hotspots", "--table=iree_dispatch_event?")
    cli(demo, "export", "parquet", "-o", tmp_path, *tables)
    written, shown = pq.read_table(tmp_path / "hotspots"), demo.table("hotspots")
    assert (written.schema.names, written.schema.types) == (shown.schema.names, shown.schema.types)
    assert pq.read_table(tmp_path / "iree_dispatch_events").num_rows == 204

    demo.export("parquet", tmp_path, table=["runs", "iree_dispatch_event?"], select="device=gpu")
    assert pq.read_table(tmp_path / "runs").num_rows == 1
    assert (tmp_path / "runs/_notes").read_text() == "mine"
    write(tmp_path / "iree_counters", {"arrowprof.parquet": b"of a lake that had counters"})
    demo.export("parquet", tmp_path, table="iree_counter?", select="device=gpu")
    assert {it.name for it in tmp_path.iterdir()} == {"runs", "hotspots", "iree_dispatch_events"}
    assert (
        "no table" in cli(demo, "export", "parquet", "-o", tmp_path, "--table=x", status=2).stderr
    )


def test_tables_lists_counts_and_meanings(demo):
    listed = {
        row["name"]: row for row in json_lines(cli(demo, "tables", "--format", "jsonl").stdout)
    }
    assert listed["sources"]["rows"] == 4
    assert "iree_executable_traces" not in listed
    assert "iree_executable_traces" in demo.tables(all=True)["name"].to_pylist()
    assert demo.tables(select="device=gpu").to_pylist()[0]["rows"] == 1
    columns = {row["column"]: row for row in demo.tables("iree_dispatches").to_pylist()}
    assert columns["start_tick"]["meaning"].endswith("Unit: device ticks.")
    lines = cli(demo, "tables").stdout.splitlines()
    assert lines[0].startswith("sources (4 rows)")
    assert len(lines) <= 50
    assert max(map(len, lines)) <= 100
    names = {line.partition(" ")[0] for line in lines}
    assert names >= {"runs", "diagnostics", "spans", "hotspots", "diff"}
    assert not names & {"stack_frames", "callers", "perf_samples"}
    globbed = cli(demo, "tables", "iree_dispatch_e*").stdout
    assert globbed.startswith("iree_dispatch_events (204 rows)")
    assert "Did you mean sources" in cli(demo, "tables", "Source", status=2).stderr


def test_tables_explains_macros(demo):
    columns = {row["column"]: row for row in demo.tables("diff").to_pylist()}
    assert list(columns) == demo.sql("FROM diff(['device=gpu'], ['device=gpu'])").column_names
    assert columns["fails_gate"]["type"] == "BOOLEAN"
    assert "top(by_label := NULL) (macro): One row per" in cli(demo, "tables", "top").stdout
    assert cli(demo, "tables", "matches_glob").stdout.startswith("matches_glob(text, pattern)")


def test_a_list_of_values_selects_any_of_them(demo):
    assert len(demo.table("sources", select={"device": ["cpu", "gpu"]})) == 1
    with pytest.raises(UsageError, match="at least one value"):
        demo.table("sources", select={"device": []})


def test_polars_scans_tables_and_views_alike(demo):
    events = demo.scan("iree_dispatch_events", select="device=gpu")
    ticks = events.select((pl.col("end_tick") - pl.col("start_tick")).sum()).collect().item()
    groups = demo.scan("iree_dispatch_groups", select="device=gpu")
    assert ticks == groups.select(pl.col("total_ticks").sum()).collect().item() == 42969280
    assert demo.scan("iree_executable_traces").collect().schema["data_length"] == pl.UInt64


def test_the_shell_has_everything_loaded_and_room_to_work(demo):
    script = "CREATE VIEW v AS FROM iree_dispatch_groups('*soft*'); SELECT count FROM v;"
    script += "SELECT name FROM (SHOW ALL TABLES) WHERE name SIMILAR TO '_.*|arrivals|runs|perf.*';"
    arguments = ("--lake", demo.location, "--select", "device=gpu", "-csv", "-noheader")
    assert run(*COMMAND, "shell", *arguments, input=script) == "20\nruns\n"


def test_errors_are_one_message_and_a_status(demo, tmp_path):
    assert "Catalog Error" in cli(demo, "sql", "FROM nothing", status=1).stderr
    assert "read-only" in cli(demo, "sql", "DROP VIEW lake.sources", status=1).stderr
    assert "KEY=VALUE" in cli(demo, "sql", "SELECT 1", "--select", "main", status=2).stderr
    assert (
        "cannot write" in cli(demo, "sql", "SELECT 1", "-o", tmp_path / "no" / "f", status=1).stderr
    )
    too_long = tmp_path / ("n" * 300)
    assert "name too long" in cli(demo, "sql", "SELECT 1", "-o", too_long, status=1).stderr
    kept = write(tmp_path, {"kept.csv": b"old"}) / "kept.csv"
    cli(demo, "sql", "SELECT error('no')", "-o", kept, status=1)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("kept.csv", "old")]
    with pytest.raises(UsageError, match="Did you mean filter"):
        demo.report("iree-counter", fliter="x")
    with pytest.raises(UsageError, match="Did you mean iree-counter"):
        demo.report("iree-counters")


@pytest.mark.parametrize("option", [*(f"--format={name}" for name in ROW_FORMATS), "-o/dev/stdout"])
def test_piping_into_head_is_quiet(demo, option):
    query = "SELECT md5(range::VARCHAR) FROM range(100000)"
    command = [*COMMAND, "sql", query, option, "--lake", demo.location]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(10)
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_summary_as_json(lake, tmp_path):
    folder = write(tmp_path / "in", {"a": 1, "b": 1, "c": DAMAGED, "d": b"?"})
    result = cli(lake, "ingest", folder, "--json", status=1)
    summary = json.loads(result.stdout)
    assert (summary["added"], summary["copies"], summary["skipped"]) == (
        {"iree": 1},
        1,
        {"no known format": 1},
    )
    assert [(row["path"], row["code"]) for row in summary["failures"]] == [
        (str(folder / "c"), "damaged")
    ]
    assert "1 recorded as a copy; 1 failed" in result.stderr


def test_a_progress_bar_only_on_a_terminal(lake, tmp_path):
    command = [*COMMAND, "ingest", "--replace", str(DATA / "iree"), "--lake", lake.location]
    assert (
        "Ingesting"
        not in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    )
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(command, stderr=terminal, check=True)
    assert b"Ingesting" in os.read(screen, 4096)


@pytest.mark.parametrize(
    "query",
    [
        "FROM test_all_types()",
        """SELECT 1 AS a, 2 AS a, 'x,"y"' || chr(10) AS "it's ""é""\\", '[1]'::JSON""",
    ],
    ids=["every type", "awkward names and text"],
)
def test_json_lines_are_those_that_duckdb_writes(lake, tmp_path, query):
    lake.ingest([])
    lake.sql(f"COPY (FROM ({query})) TO '{tmp_path}/rows' (FORMAT json)")
    assert cli(lake, "sql", query, "--format", "jsonl").stdout == (tmp_path / "rows").read_text()
