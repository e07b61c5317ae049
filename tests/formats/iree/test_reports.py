"""Each row type of iree-profile's summary, executable, command, queue, memory and statistics."""

import json
import re
from collections import Counter

import pytest

from arrowprof import Lake
from arrowprof.formats.iree import listings
from tests.formats.iree.random_bundles import random_bundle
from tests.formats.iree.reference import REPORTS, ROWS, Corpus, assert_same_rows, load, of_type
from tests.support import ROOT, cli, json_lines, run, tool

every_row_type = pytest.mark.parametrize(
    ("command", "row_type"), [(command, kind) for command, kinds in ROWS.items() for kind in kinds]
)
TOOL_FAILS = {("real_sync_all", "command"), ("synth_longer_records", "statistics")}
# Format 1.7 states the tick rate. The 3.14 tool ignores it, and so has no nanoseconds.
FROM_FREQUENCY = ("_ns", "_ns_available", "_time_available", "ns_per_tick", "tick_frequency_hz")


def listing(command, row_type):
    return getattr(listings, command.upper())[ROWS[command][row_type]]


@pytest.fixture(scope="module")
def shuffled(tmp_path_factory):
    """Random bundles, with what the real tool prints for them."""
    folder = tmp_path_factory.mktemp("random")
    for seed in range(8):
        file = folder / f"{seed}.ireeprof"
        file.write_bytes(random_bundle(seed))
        for command in (*ROWS, "dispatch"):
            printed = run(tool("iree-profile"), command, "--format=jsonl", file)
            file.with_suffix(f".{command}.jsonl").write_text(printed)
    return Corpus(Lake(folder / "lake"), folder)


def assert_equal_to_references(bundles, command, row_type, view):
    compared = 0
    for bundle in bundles.ids:
        if (bundle, command) not in TOOL_FAILS:
            theirs = of_type(bundles.reference(bundle, command), row_type)
            names = {name for row in theirs for name in row if bundle == "synth_v1_7_frequency"}
            ignore = [name for name in names if name.endswith(FROM_FREQUENCY)]
            assert_same_rows(bundles.rows(bundle, f"FROM {view}"), theirs, ignore)
            compared += len(theirs)
    assert compared >= 8


@every_row_type
def test_rows_equal_the_corpus(iree, command, row_type):
    assert_equal_to_references(iree, command, row_type, listing(command, row_type).view)


@every_row_type
def test_rows_equal_the_tools_on_random_bundles(shuffled, command, row_type):
    assert_equal_to_references(shuffled, command, row_type, listing(command, row_type).view)


@pytest.mark.parametrize("row_type", REPORTS["dispatch"].values())
def test_dispatch_groups_equal_the_tools_on_random_bundles(shuffled, row_type):
    assert_equal_to_references(shuffled, "dispatch", row_type, f"iree_{row_type}s")


def test_filtered_rows_equal_the_corpus(iree):
    queries = json.loads((iree.folder / "queries.json").read_text())
    queries = [query for query in queries if query["command"] in ROWS]
    assert len(queries) == 9
    for query in queries:
        bundle, theirs = query["bundle"].removesuffix(".ireeprof"), iree.folder / query["output"]
        values = {"pattern": repr(query["filter"]), "id": query["id"]}
        for row_type in ROWS[query["command"]]:
            view, *_, parameters = listing(query["command"], row_type)
            arguments = ", ".join(f"{name} := {values[name]}" for name in parameters)
            ours = iree.rows(bundle, f"FROM {view}({arguments})" if parameters else f"FROM {view}")
            assert_same_rows(ours, of_type(load(theirs), row_type))


def test_command_buffers_without_a_record_still_have_their_runs(iree):
    """`iree-profile command` fails on local-sync's captures, but lists the events themselves."""
    events = of_type(iree.reference("real_sync_all", "dispatch_events"), "host_dispatch_event")
    (ours,) = iree.rows("real_sync_all", "FROM iree_command_host_executions")
    assert (ours["command_buffer_id"], ours["dispatches"]) == (events[0]["command_buffer_id"], 3)
    assert ours["total_dispatch_ns"] == sum(event["duration_ns"] for event in events)
    assert ours["span_ns"] == events[-1]["end_host_time_ns"] - events[0]["start_host_time_ns"]


def test_statistics_of_longer_records_agree_with_the_tools_other_reports(iree):
    theirs, ours = Counter(), Counter()
    for group in of_type(iree.reference("synth_longer_records", "dispatch"), "dispatch_group"):
        theirs[group["executable_id"], group["function_ordinal"]] += group["total_ticks"]
    for row in iree.rows("synth_longer_records", "FROM iree_statistics"):
        if row["row_type"] == "dispatch_function":
            ours[row["executable_id"], row["function_ordinal"]] += row["total_duration"]
    assert ours == theirs != {}


def test_a_stated_frequency_gives_nanoseconds_in_every_report(iree):
    (device,) = iree.rows("synth_v1_7_frequency", "FROM iree_device_summary")
    assert (device["tick_frequency_hz"], device["total_dispatch_ns"]) == (1e8, 35040)
    for view, column in (
        ("iree_function_times", "total_ns"),
        ("iree_queue_submissions", "total_dispatch_ns"),
        ("iree_statistics", "total_duration_ns"),
    ):
        assert (
            sum(row[column] for row in iree.rows("synth_v1_7_frequency", f"FROM {view}")) == 35040
        )


@pytest.mark.parametrize(
    ("command", "options", "column", "values"),
    [
        ("summary", {}, "dispatch_event_records", [60]),
        ("executable", {"filter": "*softmax*"}, "executable_id", [3]),
        ("command", {"rows": "execution", "filter": "*matmul*"}, "dispatches", [2] * 20),
        ("queue", {"id": 1}, "op", ["alloca"]),
        ("memory", {"filter": "queue_*"}, "kind", ["queue_allocation"]),
        ("statistics", {"rows": "summary"}, "dropped_record_count", [0]),
    ],
)
def test_the_command_line_and_python_agree(captures, command, options, column, values):
    report, flags = f"iree-{command}", [f"--{name}={value}" for name, value in options.items()]
    printed = cli(captures, "report", report, "--select=name=mlp_vulkan", "--format=jsonl", *flags)
    assert [row[column] for row in json_lines(printed.stdout)] == values
    assert (
        captures.report(report, select={"name": "mlp_vulkan"}, **options)[column].to_pylist()
        == values
    )


def test_a_killed_run_is_reported_as_far_as_it_got(captures):
    result = cli(captures, "report", "iree-memory", "--select", "name=mlp_cpu_killed")
    assert "mlp_cpu_killed.ireeprof (cut short)" in result.stderr
    assert "high_water" in result.stdout
    assert "67.58 kB" in result.stdout


def test_a_filter_that_does_not_apply_is_said_not_to(captures, caplog):
    queues = captures.report("iree-queue", rows="queue", id=77, select={"name": "mlp_cpu"})
    assert queues["queue_ordinal"].to_pylist() == [0]
    assert "--id does not apply" in caplog.text


def test_the_documented_queries_find_rows_and_every_view_is_listed(captures):
    page = (ROOT / "docs" / "formats" / "iree.md").read_text()
    queries = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    assert [len(captures.sql(query)) > 0 for query in queries] == [True] * 4
    for command, row_types in ROWS.items():
        for row_type, choice in row_types.items():
            assert f"| `{choice}` | `{listing(command, row_type).view}` | `{row_type}` |" in page
