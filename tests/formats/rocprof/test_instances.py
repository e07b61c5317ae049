"""JSON and rocpd, which keep a value per hardware instance."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from arrowprof.formats.rocprof import rocpd_reader
from tests.formats.rocprof.writer import MI250X, counter, process, write_json
from tests.support import DATA, corpus, rows

SUFFIX = "00004242_0000_7000_8000_000000000942"
LAUNCHES = """SELECT list((dispatch_id, agent_id, queue_id, process_id, thread_id, kernel_id,
        kernel_name, grid_size, workgroup_size, vgpr_count, sgpr_count, start_timestamp,
        end_timestamp) ORDER BY dispatch_id)
    FROM rocprof_dispatches GROUP BY source_id"""
TOTALS = """SELECT list(value ORDER BY dispatch_id, counter)
    FROM counter_values GROUP BY source_id ORDER BY source_id"""


def edited_database(folder, script):
    file = shutil.copyfile(DATA / "rocprof" / "4242_results.db", folder / "edited.db")
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script.replace("@", f"_{SUFFIX}"))
    return file


@pytest.mark.parametrize("has_json", [False, True])
def test_the_formats_of_one_capture_agree_and_count_once(lake, has_json, monkeypatch):
    monkeypatch.setattr(rocpd_reader, "BATCH_VALUES", 500)
    lake.ingest(corpus("rocprofiler") / "synthetic" if has_json else DATA / "rocprof", jobs=1)
    first, *others = rows(lake, LAUNCHES)
    assert others == [first] * (1 + has_json)
    (first,), *others = rows(lake, TOTALS)
    assert others == [(pytest.approx(first, abs=1e-6),)] * (1 + has_json)
    assert rows(lake, "SELECT DISTINCT source_id FROM hotspots") == [(1,)]


def test_processes_in_one_json_keep_their_own_ids_and_gpus(lake, tmp_path):
    one, other = process(counter("A", [1, 2])), process(counter("A", [5]), gpu=MI250X, pid=8)
    lake.ingest(write_json(tmp_path / "results.json", one, other))
    found = """SELECT dispatch_id, recorded_id, arch, "values" FROM dispatches
        JOIN dispatch_devices USING (source_id, device)
        JOIN counter_values USING (source_id, dispatch_id) ORDER BY ALL"""
    assert rows(lake, found) == [(1, 1, "gfx942", [1, 2]), (10**12 + 1, 1, "gfx90a", [5])]


def test_a_traced_dispatch_is_one_row_and_lends_its_times(lake, tmp_path):
    traced = process(counter("A", [1]))
    data = traced["callback_records"]["counter_collection"][0]["dispatch_data"]
    traced["buffer_records"] = {"kernel_dispatch": [dict(data)], "hip_api": [{"kind": 1}]}
    del data["start_timestamp"], data["end_timestamp"]
    lake.ingest(write_json(tmp_path / "results.json", traced))
    assert rows(lake, "SELECT kernel, duration_ns FROM dispatches") == [("copy", 100)]
    assert rows(lake, "SELECT message FROM diagnostics") == [("not kept: hip_api (13 bytes)",)]


def test_replays_are_passes_and_streamed_samples_are_not_totals(lake, tmp_path):
    script = """
        UPDATE rocpd_kernel_dispatch@ SET (dispatch_id, kernel_id, grid_size_x) =
            (SELECT 1, kernel_id, grid_size_x FROM rocpd_kernel_dispatch WHERE id = 1) WHERE id = 2;
        DELETE FROM rocpd_kernel_dispatch@ WHERE id = 3;
        ALTER TABLE rocpd_pmc_event@ ADD sample_id;
        UPDATE rocpd_pmc_event@ SET sample_id = 1 WHERE event_id = 4"""
    lake.ingest(edited_database(tmp_path, script))
    waves = "SELECT dispatch_id, pass, instances FROM counter_values WHERE counter = 'SQ_WAVES'"
    assert sorted(rows(lake, waves)) == [(1, 1, 32), (1, 2, 32)]
    assert rows(lake, "SELECT message FROM diagnostics ORDER BY ALL") == [
        ("not kept: 818 streamed counter samples",),
        ("not kept: 818 values of no known dispatch or counter",),
    ]


def test_a_null_in_the_database_is_nan_and_does_not_lower_the_total(lake, tmp_path):
    script = "UPDATE rocpd_pmc_event@ SET value = NULL WHERE id = 1"
    summary = lake.ingest(edited_database(tmp_path, script))
    assert [warning.code for warning in summary.warnings] == ["not_finite"]
    assert rows(lake, "SELECT count(*) FROM counter_values WHERE isnan(value)") == [(1,)]


def test_another_programs_database_is_not_taken_for_rocpd(lake, tmp_path):
    summary = lake.ingest(edited_database(tmp_path, "DROP VIEW rocpd_kernel_dispatch"))
    assert [failure.message[:15] for failure in summary.failures] == ["no known format"]
