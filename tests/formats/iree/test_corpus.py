"""Every bundle of the corpus against the answers of iree-profile 3.14."""

import json
from collections import defaultdict

import pytest

from arrowprof import registry
from arrowprof.formats.iree.tables import CONTENTS
from tests.formats.iree.reference import REPORTS, assert_same_rows, load, of_type
from tests.support import corpus_names

BUNDLES = [name.removesuffix(".ireeprof") for name in corpus_names("iree", "*.ireeprof")]
every_bundle = pytest.mark.parametrize("bundle", BUNDLES)

# The tool leaves these out of its export.
NOT_EXPORTED = {"iree_executable_code_objects", "iree_executable_code_object_loads"}
# Our columns that the export spells differently, in the order to try.
EXPORT_NAMES = {
    "type": ("type_value", "event_type_value", "kind_value"),
    "metric_source_id": ("source_id",),
    "relationship_source_id": ("source_id",),
    "tail_count": ("tail_no_work.count",),
    "tail_min": ("tail_no_work.remaining_tiles.min",),
    "tail_max": ("tail_no_work.remaining_tiles.max",),
    "tail_bucket_counts": ("tail_no_work.remaining_tiles.bucket_counts",),
    "tail_first_start_host_time_ns": ("tail_no_work.first_start_host_time_ns",),
    "tail_last_end_host_time_ns": ("tail_no_work.last_end_host_time_ns",),
    "tail_start_offset_ns": ("tail_no_work.time_sums.start_offset_ns",),
    "tail_drain_duration_ns": ("tail_no_work.time_sums.drain_duration_ns",),
}
# Enums that the export gives only as words: the field, and the macro that spells ours.
SPELLED = {
    ("iree_command_operations", "type"): ("op", "iree_command_name"),
    ("iree_queue_events", "dependency_strategy"): (
        "dependency_strategy",
        "iree_dependency_strategy_name",
    ),
}
# Columns with nothing to compare: ours alone, implied by a list's length, or new in format 1.7.
UNCHECKED = {
    "source_id",
    "row_index",
    "sample_value_count",
    "value_count",
    "timestamp_frequency_hz",
}
# Format 1.7 states the tick rate. The 3.14 tool ignores it, and so has no nanoseconds.
FROM_FREQUENCY = {"time_ns_available", "min_ns", "avg_ns", "stddev_ns", "max_ns", "total_ns"}


def flattened(row, prefix=""):
    for name, value in row.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def as_our_columns(table, exported):
    exported, row = dict(flattened(exported)), {}
    for name in table.names - UNCHECKED:
        if spelled := SPELLED.get((table.name, name)):
            row[f"{name}_word"] = exported[spelled[0]]
        else:
            candidates = (*EXPORT_NAMES.get(name, ()), f"{name}_value", name)
            row[f"our_{name}"] = next(
                exported[spelling] for spelling in candidates if spelling in exported
            )
    return row


def test_all_go_in_and_only_the_killed_run_is_partial(iree):
    assert iree.summary.failures == []
    assert sorted(iree.ids) == BUNDLES
    partial = "SELECT parse_filename(path), size_bytes FROM sources WHERE status = 'partial'"
    assert iree.connection.fetch(partial) == [("real_task_killed.ireeprof", 40960)]
    cut = "SELECT byte_offset FROM diagnostics WHERE code = 'cut_short'"
    assert iree.connection.fetch(cut) == [(40903,)]


@every_bundle
def test_tables_equal_the_export(iree, bundle):
    by_type = defaultdict(list)
    for row in iree.reference(bundle, "export"):
        by_type[row["record_type"]].append(row)
    for table in {content.table for content in CONTENTS}:
        if table.name in NOT_EXPORTED:
            continue
        words = "".join(
            f", {macro}({name}) AS {name}_word"
            for (owner, name), (_, macro) in SPELLED.items()
            if owner == table.name
        )
        query = f"SELECT source_id, COLUMNS('.*') AS 'our_\\0' {words} FROM {table.name}"
        exported = by_type.pop(table.name.removeprefix("iree_").removesuffix("s"), [])
        theirs = [as_our_columns(table, row) for row in exported]
        assert_same_rows(iree.rows(bundle, f"{query} ORDER BY row_index"), theirs)
    assert by_type.keys() <= {"schema", "session", "diagnostic"}


@every_bundle
def test_file_records_equal_cat(iree, bundle):
    header, *records = iree.reference(bundle, "cat")
    assert_same_rows(iree.rows(bundle, "FROM iree_file_headers"), [header], ignore={"magic"})
    query = """SELECT *, source_record_index AS index, record_type AS record_type_value
               FROM iree_file_records ORDER BY index"""
    assert_same_rows(iree.rows(bundle, query), records, ignore={"record_type", "session_status"})


def test_metric_values_and_their_enums_equal_the_export(iree):
    query = """
        SELECT value.*, name, iree_metric_unit_name(unit) AS unit,
               iree_value_kind_name(value_kind) AS value_kind,
               iree_semantic_name(semantic) AS semantic, iree_plot_hint_name(plot_hint) AS plot_hint
        FROM (SELECT *, row_number() OVER () AS position FROM iree_device_metric_values) AS value
        JOIN (SELECT *, row_index AS sample_row_index FROM iree_device_metric_samples)
            USING (source_id, sample_row_index)
        JOIN iree_device_metric_descriptors USING (source_id, metric_source_id, metric_id)
        ORDER BY position"""
    samples = iree.exported("synth_metrics_traces", "device_metric_sample")
    values = [value for sample in samples for value in sample["values"]]
    assert len(values) > 100
    assert_same_rows(iree.rows("synth_metrics_traces", query), values, ignore={"value"})


@pytest.mark.parametrize(
    ("record_type", "column", "macro", "word"),
    [
        ("queue_event", "type", "iree_queue_operation_name", "op"),
        ("host_execution_event", "type", "iree_queue_operation_name", "op"),
        ("memory_event", "type", "iree_memory_event_name", "event_type"),
        ("event_relationship", "type", "iree_relationship_name", "kind"),
        ("event_relationship", "target_type", "iree_endpoint_name", "target_type"),
        ("device_metric_source", "device_class", "iree_device_class_name", "device_class"),
        ("executable_trace", "format", "iree_trace_format_name", "format"),
    ],
)
def test_enums_are_spelled_as_in_the_export(iree, record_type, column, macro, word):
    table = f"iree_{record_type}s"
    query = f"SELECT source_id, {macro}({column}) AS word FROM {table} ORDER BY row_index"
    for bundle in (name for name in BUNDLES if name.startswith("synth")):
        ours = [row["word"] for row in iree.rows(bundle, query)]
        assert ours == [row[word] for row in iree.exported(bundle, record_type)]


def test_code_objects_keep_their_sizes_and_signed_load_delta(iree):
    objects = iree.rows("synth_metrics_traces", "FROM iree_executable_code_objects")
    loads = iree.rows("synth_metrics_traces", "FROM iree_executable_code_object_loads")
    summary = iree.reference("synth_metrics_traces", "summary")[0]
    assert (
        sum(row["data_length"] for row in objects) == summary["executable_code_object_data_bytes"]
    )
    assert len(loads) == summary["executable_code_object_load_records"]
    assert min(load["load_delta"] for load in loads) < 0


@every_bundle
def test_groups_and_summary_equal_the_reports(iree, bundle):
    ignore = FROM_FREQUENCY if bundle == "synth_v1_7_frequency" else ()
    for command, reports in REPORTS.items():
        for kind in reports.values():
            theirs = of_type(iree.reference(bundle, command), kind)
            assert_same_rows(iree.rows(bundle, f"FROM iree_{kind}s"), theirs, ignore)
    summary = of_type(iree.reference(bundle, "counter"), "counter_summary")
    ours = iree.rows(bundle, "FROM iree_counter_summary")
    assert_same_rows(ours, summary, ignore={"mode"})


def test_filtered_reports_equal_the_references(iree):
    queries = json.loads((iree.folder / "queries.json").read_text())
    queries = [query for query in queries if query["command"] in REPORTS]
    assert len(queries) == 27
    for query in queries:
        theirs, filters = load(iree.folder / query["output"]), (query["filter"], query["id"])
        source_id = iree.ids[query["bundle"].removesuffix(".ireeprof")]
        for report, kind in REPORTS[query["command"]].items():
            with iree.connection.narrowed([source_id]):
                rows = registry.REPORTS[report].run(
                    iree.connection, filter=filters[0], id=filters[1]
                )
                ours = rows.to_arrow_table().to_pylist()
            assert_same_rows(ours, of_type(theirs, kind))
        if summary := of_type(theirs, "counter_summary"):
            ours = iree.connection.sql(
                "FROM iree_counter_summary($pattern, $id) WHERE source_id = $source",
                pattern=filters[0],
                id=filters[1],
                source=source_id,
            )
            ours = ours.to_arrow_table().to_pylist()
            assert_same_rows(ours, summary, ignore={"mode"})


def test_counter_join_equals_counter_samples(iree):
    query = """
        SELECT *, flags & 4 = 4 AS device_tick_range_present,
               duration_ticks IS NOT NULL AS device_tick_range_valid
        FROM iree_counter_values AS value JOIN (
            SELECT source_id, counter_set_id, counter_ordinal, row_index AS counter_row
            FROM iree_counter_definitions
        ) USING (source_id, counter_set_id, counter_ordinal)
        ORDER BY row_index, counter_row"""
    bundles = [file.name.split(".")[0] for file in iree.folder.glob("*.counter_samples.*")]
    assert len(bundles) >= 5
    for bundle in bundles:
        theirs = of_type(iree.reference(bundle, "counter_samples"), "counter_sample")
        assert_same_rows(iree.rows(bundle, query), theirs)


@every_bundle
def test_dispatch_times_equal_the_tools(iree, bundle):
    events = iree.reference(bundle, "dispatch_events")
    ours = iree.rows(bundle, "FROM iree_dispatches ORDER BY row_index")
    names = ["key", "duration_ticks"]
    if bundle != "synth_v1_7_frequency":
        names.append("duration_ns")
    theirs = of_type(events, "dispatch_event")
    assert_same_rows(ours, [{name: row.get(name, 0) for name in names} for row in theirs])
    names = ("start_driver_host_cpu_time_ns", "end_driver_host_cpu_time_ns")
    theirs = iree.exported(bundle, "dispatch_event")
    assert_same_rows(ours, [{name: row[name] for name in names} for row in theirs])
    query = (
        "SELECT *, duration_ns IS NOT NULL AS valid FROM iree_host_dispatches ORDER BY row_index"
    )
    assert_same_rows(iree.rows(bundle, query), of_type(events, "host_dispatch_event"))


def test_a_stated_frequency_gives_nanoseconds(iree):
    groups = iree.rows("synth_v1_7_frequency", "FROM iree_dispatch_groups")
    assert [(row["total_ticks"], row["total_ns"]) for row in groups] == [
        (1578, 15780),
        (1926, 19260),
    ]


def test_upstream_counter_cases(iree):
    (summary,) = iree.rows("synth_counter_truncated", "FROM iree_counter_summary")
    assert (summary["total_samples"], summary["truncated_matched_samples"]) == (1, 1)
    groups = iree.rows("synth_counter_truncated", "FROM iree_counter_groups")
    assert [group["sum"] for group in groups] == [7, 11]
    values = iree.rows("synth_counter_truncated", "FROM iree_counter_values")
    assert {(row["start_tick"], row["end_tick"], row["truncated"]) for row in values} == {
        (100, 132, True)
    }
    (value,) = iree.rows("synth_counter_time_range", "FROM iree_counter_values")
    shown = ("value", "start_tick", "end_tick", "scope", "dispatch_event_id")
    assert [value[name] for name in shown] == [19, 200, 260, "device_time_range", None]


@pytest.mark.parametrize(
    ("bundle", "code", "words"),
    [
        ("real_sync_dropped", "dropped_events", "dropped 307 queue-events"),
        (
            "real_sync_all",
            "dangling_reference",
            "4 host-execution-events refer to a missing command",
        ),
        ("synth_counter_truncated", "truncated_chunk", "an unknown number of counter-samples"),
        ("synth_future_framing", "unknown_chunk", "application/vnd.example.future"),
        ("synth_future_framing", "unknown_record", "unknown type"),
        ("synth_future_framing", "trailing_bytes", "254 bytes"),
    ],
)
def test_diagnostics(iree, bundle, code, words):
    found = iree.rows(bundle, "FROM diagnostics")
    assert any(row["code"] == code and words in row["message"] for row in found), found


def test_healthy_captures_have_no_diagnostics(iree):
    for bundle in ("real_task_all", "real_vulkan_bench", "real_task_two_devices"):
        assert iree.rows(bundle, "FROM diagnostics") == []
