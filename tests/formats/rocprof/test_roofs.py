"""A workload's roofline.csv, as written, as users save it, and damaged."""

import shutil

from tests.support import DATA, rows

WORKLOAD = DATA / "bottlenecks"
CLEAN = (WORKLOAD / "roofline.csv").read_text()
SAVED = {
    "clean": CLEAN,
    "german": CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    "shouted": "\ufeffRoofs\n\n" + CLEAN.upper().replace(",", "\t"),
    "misspelt": CLEAN.replace("MFMAI8OpsLow", "MFMAFI8OpsLow").replace("HBMBwHigh", "hbmBwHigh"),
    "two-gpus": CLEAN + CLEAN.splitlines()[1].replace("0,4000.5", "1,9", 1),
}
DAMAGED = {
    "it has no header": "",
    "it has no rows": CLEAN.splitlines()[0],
    "row 1 has 3 cells": CLEAN.splitlines()[0] + "\n0,4000.5,39",
    "row 1 has a cell which is not a number": CLEAN.replace("25000.5", "fast"),
}


def test_roofs_are_read_or_left_out_with_the_cause(lake, tmp_path):
    for number, text in enumerate([*SAVED.values(), *DAMAGED.values()]):
        (folder := tmp_path / "in" / str(number)).mkdir(parents=True)
        shutil.copy(WORKLOAD / "sysinfo.csv", folder)
        counters = (WORKLOAD / "pmc_perf.csv").read_text()
        (folder / "pmc_perf.csv").write_text(counters.replace("gemm_bf16", f"gemm{number}"))
        (folder / "roofline.csv").write_text(text)
    summary = lake.ingest(tmp_path / "in", jobs=1)
    assert (summary.added.total(), summary.failures) == (len(SAVED) + len(DAMAGED), [])
    for cause, warning in zip(DAMAGED, summary.warnings, strict=True):
        assert cause in warning.message
    int8 = "SELECT value, low, high FROM rocprof_roofs WHERE roof ILIKE '%I8%' AND device = 0"
    assert rows(lake, int8) == [(1000000.5, 999990.25, 1000010.75)] * len(SAVED)
    used = "SELECT constants ->> 'measured_hbmbw' FROM dispatch_devices ORDER BY source_id"
    assert rows(lake, used) == [("4000.5",)] * len(SAVED) + [(None,)] * len(DAMAGED)
