"""JSON and rocpd, which keep a value per hardware instance."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.formats.rocprof.writer import MI250X, UUID, counter, edited_database, process, write_json
from tests.support import DATA, corpus, rows

LAUNCHES = """SELECT list((dispatch_id, agent_id, queue_id, process_id, thread_id, kernel_id,
        kernel_name, grid_size, workgroup_size, vgpr_count, sgpr_count, start_timestamp,
        end_timestamp) ORDER BY dispatch_id)
    FROM rocprof_dispatches GROUP BY source_id"""
TOTALS = """SELECT list(value ORDER BY dispatch_id, counter)
    FROM rocprof_readings GROUP BY source_id ORDER BY source_id"""


@pytest.mark.parametrize("has_json", [False, True])
def test_the_formats_of_one_capture_agree_and_count_once(lake, has_json, monkeypatch):
    monkeypatch.setattr("arrowprof.io.sqlite_arrow.BATCH_ROWS", 500)
    lake.ingest(corpus("rocprofiler") / "synthetic" if has_json else DATA / "rocprof", jobs=1)
    first, *others = rows(lake, LAUNCHES)
    assert others == [first] * (1 + has_json)
    (first,), *others = rows(lake, TOTALS)
    assert others == [(pytest.approx(first, abs=1e-6),)] * (1 + has_json)
    [(path,)] = rows(lake, "SELECT path FROM counted_sources")
    assert path.endswith(".json" if has_json else ".db")
    assert rows(lake, "SELECT sum(value) FROM hotspots") == [(123737,)]


def test_processes_in_one_json_keep_their_own_ids_and_gpus(lake, tmp_path):
    one, other = process(counter("A", [1, 2])), process(counter("A", [5]), gpu=MI250X, pid=8)
    lake.ingest(write_json(tmp_path / "results.json", one, other))
    found = """SELECT dispatch_id, recorded_id, arch, "values" FROM dispatches
        JOIN dispatch_devices USING (source_id, device)
        JOIN counter_values USING (source_id, dispatch_id) ORDER BY ALL"""
    assert rows(lake, found) == [(1, 1, "gfx942", [1, 2]), (10**12 + 1, 1, "gfx90a", [5])]
    stored = "SELECT DISTINCT dispatch_id, agent_id, grid_size_y FROM rocprof_dispatch_records"
    assert rows(lake, stored) == [(1, 1, 2)]
    assert rows(lake, "SELECT code FROM diagnostics") == []


def test_json_has_the_names_and_lds_sizes_of_the_csv(lake, tmp_path):
    renamed = process(counter("A", [1]))
    data = renamed["callback_records"]["counter_collection"][0]["dispatch_data"]
    data["correlation_id"] = {"internal": 1, "external": 77}
    data["dispatch_info"]["group_segment_size"] = 2100
    renamed["kernel_symbols"][0]["group_segment_size"] = 100
    renamed["strings"] = {"correlation_id": {"external": [{"key": 77, "value": "step"}]}}
    lake.ingest(write_json(tmp_path / "results.json", renamed))
    found = "SELECT kernel_name, lds_block_size, group_segment_size FROM rocprof_dispatches"
    assert rows(lake, found) == [("step", 512, 2100)]


@pytest.mark.parametrize("setting", ["true", "false"])
def test_a_database_renames_kernels_if_the_run_did(lake, tmp_path, setting):
    script = f"""
        INSERT INTO rocpd_string@ (id, guid, string)
            SELECT 99, guid, 'step' FROM rocpd_info_process;
        UPDATE rocpd_kernel_dispatch@ SET region_name_id = 99, group_segment_size = 513
            WHERE id = 1;
        ALTER TABLE rocpd_info_process@ ADD extdata DEFAULT '{{"kernel_rename":{setting}}}'"""
    lake.ingest(edited_database(tmp_path / "edited.db", script))
    first = (
        "SELECT kernel_name = 'step', lds_block_size FROM rocprof_dispatches WHERE row_index = 0"
    )
    assert rows(lake, first) == [(setting == "true", 1024)]


def test_a_replay_under_one_event_has_each_pass_apart(lake, tmp_path):
    script = """
        CREATE TEMP TABLE once AS SELECT * FROM rocpd_pmc_event;
        DELETE FROM rocpd_pmc_event@;
        INSERT INTO rocpd_pmc_event@ (guid, event_id, pmc_id, value)
        SELECT guid, event_id, pmc_id, value * column1 FROM once, (VALUES (1), (2), (3))
        ORDER BY event_id, column1, id"""
    lake.ingest(edited_database(tmp_path / "edited.db", script))
    waves = """SELECT pass, instances, value / min(value) OVER () FROM counter_values
        WHERE counter = 'SQ_WAVES' AND dispatch_id = 1 ORDER BY pass"""
    assert rows(lake, waves) == [(1, 32, 1), (2, 32, 2), (3, 32, 3)]


def replayed(file, *passes):
    """The sample with these counters in each pass, whose values are multiplied by its number."""
    environment = json.dumps({"ROCPROF_KERNEL_REPLAY": "1"})
    script = f"""
        ALTER TABLE rocpd_info_process@ ADD environment DEFAULT '{environment}';
        ALTER TABLE rocpd_info_process@ ADD extdata DEFAULT '{json.dumps({"counters": passes})}';
        CREATE TEMP TABLE once AS SELECT value.*, name
            FROM rocpd_pmc_event AS value JOIN rocpd_info_pmc AS pmc ON pmc.id = pmc_id;
        DELETE FROM rocpd_pmc_event@;
        INSERT INTO rocpd_pmc_event@ (guid, event_id, pmc_id, value)
        SELECT guid, event_id, pmc_id, once.value * (pass.key + 1)
        FROM once, json_each('{json.dumps(passes)}') AS pass, json_each(pass.value) AS counter
        WHERE name = counter.value ORDER BY event_id, pass.key, counter.key, once.id"""
    return edited_database(file, script)


def test_a_counter_in_successive_passes_is_cut_by_its_instances_or_refused(lake, tmp_path):
    waves, hits = ["SQ_WAVES"], ["TCC_HIT"]
    replayed(tmp_path / "a.db", ["GRBM_COUNT", *waves], waves, waves + hits, hits)
    replayed(tmp_path / "b.db", ["MfmaUtil"], ["MfmaUtil"])
    [failure] = lake.ingest(tmp_path / "a.db", tmp_path / "b.db", jobs=1).failures
    assert "replayed with MfmaUtil in successive passes" in failure.message
    found = """SELECT counter, pass, instances, value / min(value / pass) OVER (
            PARTITION BY counter)
        FROM counter_values WHERE dispatch_id = 1 ORDER BY ALL"""
    assert rows(lake, found) == [
        ("GRBM_COUNT", 1, 8, 1),
        *(("SQ_WAVES", number, 32, number) for number in (1, 2, 3)),
        *(("TCC_HIT", number, 128, number) for number in (3, 4)),
    ]


def test_a_database_may_be_in_utf_16(lake, tmp_path):
    with (
        closing(sqlite3.connect(edited_database(tmp_path / "plain", ""))) as plain,
        closing(sqlite3.connect(tmp_path / "größer.db")) as wide,
    ):
        wide.executescript("PRAGMA encoding = 'UTF-16be';" + "\n".join(plain.iterdump()))
    assert not lake.ingest(tmp_path / "größer.db", tmp_path / "plain", jobs=1).failures
    first, second = rows(lake, TOTALS)
    assert first == second


def test_an_unknown_schema_is_named(lake, tmp_path):
    script = "UPDATE rocpd_metadata@ SET value = '4.0.0' WHERE tag = 'schema_version'"
    [failure] = lake.ingest(edited_database(tmp_path / "edited.db", script)).failures
    assert "its schema version is 4.0.0, and arrowprof reads 3" in failure.message


@pytest.mark.parametrize("form", ["folder", "tar", "gzip"])
def test_commits_in_the_write_ahead_log_are_read(lake, tmp_path, form):
    script = """CREATE TABLE late AS SELECT * FROM rocpd_kernel_dispatch WHERE id > 2;
        DELETE FROM rocpd_kernel_dispatch@ WHERE id > 2"""
    (tmp_path / "live").mkdir()
    with closing(sqlite3.connect(edited_database(tmp_path / "live/a_results.db", script))) as live:
        live.execute("PRAGMA journal_mode = wal")
        live.executescript(f"INSERT INTO rocpd_kernel_dispatch_{UUID} SELECT * FROM late")
        given = folder = shutil.copytree(tmp_path / "live", tmp_path / "out")
    if form == "tar":
        given = shutil.make_archive(folder, "tar", folder)
    for file in list(folder.iterdir()) if form == "gzip" else ():
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert not lake.ingest(given).failures
    assert rows(lake, "SELECT count(*), sum(duration_ns) FROM dispatches") == [(4, 123737)]
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_traced_dispatch_is_one_row_and_lends_its_times(lake, tmp_path):
    traced = process(counter("A", [1]))
    data = traced["callback_records"]["counter_collection"][0]["dispatch_data"]
    traced["buffer_records"] = {"kernel_dispatch": [dict(data)], "hip_graph": [{"kind": 1}]}
    del data["start_timestamp"], data["end_timestamp"]
    lake.ingest(write_json(tmp_path / "results.json", traced))
    assert rows(lake, "SELECT kernel, duration_ns FROM dispatches") == [("copy", 100)]
    assert rows(lake, "SELECT message FROM diagnostics") == [("not kept: hip_graph (13 bytes)",)]


def test_replays_are_passes_and_streamed_samples_are_not_totals(lake, tmp_path):
    script = """
        UPDATE rocpd_kernel_dispatch@ SET (dispatch_id, kernel_id, grid_size_x) =
            (SELECT 1, kernel_id, grid_size_x FROM rocpd_kernel_dispatch WHERE id = 1) WHERE id = 2;
        DELETE FROM rocpd_kernel_dispatch@ WHERE id = 3;
        ALTER TABLE rocpd_pmc_event@ ADD sample_id;
        UPDATE rocpd_pmc_event@ SET sample_id = 1 WHERE event_id = 4"""
    lake.ingest(edited_database(tmp_path / "edited.db", script))
    waves = "SELECT dispatch_id, pass, instances FROM counter_values WHERE counter = 'SQ_WAVES'"
    assert sorted(rows(lake, waves)) == [(1, 1, 32), (1, 2, 32)]
    assert rows(lake, "SELECT message FROM diagnostics ORDER BY ALL") == [
        ("not kept: 818 streamed counter samples",),
        ("not kept: 818 values of no known dispatch or counter",),
    ]


def test_a_null_in_the_database_is_nan_and_does_not_lower_the_total(lake, tmp_path):
    script = "UPDATE rocpd_pmc_event@ SET value = NULL WHERE id = 1"
    summary = lake.ingest(edited_database(tmp_path / "edited.db", script))
    assert [warning.code for warning in summary.warnings] == ["not_finite"]
    assert rows(lake, "SELECT count(*) FROM counter_values WHERE isnan(value)") == [(1,)]


def test_another_programs_database_is_not_taken_for_rocpd(lake, tmp_path):
    summary = lake.ingest(
        edited_database(tmp_path / "edited.db", "DROP VIEW rocpd_kernel_dispatch")
    )
    assert [failure.message[:15] for failure in summary.failures] == ["no known format"]
