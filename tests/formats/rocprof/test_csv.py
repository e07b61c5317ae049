"""CSV files as the profilers write them, and as scripts and spreadsheets leave them."""

import pytest

from arrowprof import Lake
from arrowprof.formats.rocprof.csv import blocks, cells
from tests.formats.rocprof.writer import HEADER, MI250X, MI300X, csv_text, dispatch, write_csv
from tests.support import rows

CLEAN = csv_text(dispatch(1, SQ_WAVES=16384, Busy=0.25), dispatch(2, SQ_WAVES=8, Busy=1.5))
FIRST, SECOND, THIRD, FOURTH = CLEAN.splitlines()[1:]
WIDE = "Index,KernelName,gpu-id,grd,SQ_WAVES,Busy,BeginNs,EndNs\n"
WIDE_ROWS = (
    '1,"copy(float*, int) [clone .kd]",1,4096,16384,0.25,1000,1100\n'
    '2,"copy(float*, int).kd",1,4096,8.0,1.5,2000,2100\n'
)


def separated(separator):
    return CLEAN.replace(",", separator).replace(f"*{separator}", "*,")


def edited(line, old, new):
    return CLEAN.replace(line, line.replace(old, new))


ALIKE = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "tabs": separated("\t"),
    "semicolons and decimal commas": separated(";").replace(".", ","),
    "grouped digits": CLEAN.replace("16384", '"16,384.00"').replace("4096", '"4,096"'),
    "spaces after commas": separated(", "),
    "title": f"Nightly run\n,,,\n\n{CLEAN}",
    "lower case": CLEAN.replace(HEADER, HEADER.lower().replace("_", " ")),
    "empty rows": "\n".join([HEADER, "", FIRST, "," * 18, SECOND, "  ", THIRD, FOURTH, ",,", ""]),
    "sorted by counter": "\n".join([HEADER, FIRST, THIRD, SECOND, FOURTH]),
    "joined with cat": "\n".join([HEADER, FIRST, SECOND, HEADER, THIRD, FOURTH]),
    "pandas index": "\n".join(f"{n or ''},{line}" for n, line in enumerate(CLEAN.splitlines())),
    "no dispatch ids": "\n".join(line.split(",", 2)[2] for line in CLEAN.splitlines()),
    "exponents": CLEAN.replace("4096", "4.096E+03").replace("16384", "1.6384e4"),
    "mean timestamps": CLEAN.replace(",1000,", ",1000.5,"),
    "wide without a last newline": WIDE + WIDE_ROWS.rstrip(),
    "columns that rocprofv2 names and omits": WIDE.replace("grd,", "grd,sig,obj,") + WIDE_ROWS,
    "wide": WIDE + WIDE_ROWS,
    "wide with notes": WIDE.replace("\n", ",Notes\n") + WIDE_ROWS.replace("\n", ",slow\n"),
}
REFUSED = {
    "line 3 at offset 0x146: Counter_Value is 'fast', which is not a number": CLEAN.replace(
        "0.25", "fast"
    ),
    "'16,384', where the mark may be decimal": CLEAN.replace("16384", '"16,384"'),
    "'16.384', where the mark may be decimal": separated(";").replace("16384", "16.384"),
    "Grid_Size is '-1', which is not a whole number": CLEAN.replace("4096", "-1"),
    "Dispatch_Id is '', but a row must have one": CLEAN.replace("\n2,2,", "\n2,,"),
    "17 cells, where the header has 19": CLEAN.replace(",1000,1100", ""),
    "line 3 at offset 0x146: Kernel_Name is not what line 2 gives": edited(SECOND, "copy", "x"),
    "Grid_Size is not what line 4 gives": edited(THIRD, "4096", ""),
    "End_Timestamp is not what line 2 gives": edited(FIRST, "1100", ""),
    "Process_Id is not what line 2 gives": "\n".join(
        [HEADER, FIRST, THIRD, SECOND.replace(",7,7,", ",8,7,"), FOURTH]
    ),
    "20 cells, where the header has 19": CLEAN.replace("0.25", "0,25"),
    "Busy is '1.5x'": WIDE + WIDE_ROWS.replace("1.5", "1.5x"),
}
OTHERS = {
    "ruined": csv_text(dispatch(1, SQ_WAVES="1.23457E+11")).replace("1000,1100", "8.1E+14,8.1E+14"),
    "nan": CLEAN.replace("0.25", "nan"),
    "gap": WIDE + WIDE_ROWS.replace("0.25", "NA"),
    "quotes": csv_text(dispatch(1, 'op<"a", 1>(int, int)', SQ_WAVES=1)),
    "passes": csv_text(
        dispatch(1, A=1), dispatch(1, B=2, start=5000), dispatch(1, "other", B=3, start=9000)
    ),
    "per XCC": "Dispatch_ID,Kernel_Name,GPU_ID,Grid_Size,XCC_Index,A\n"
    + "".join(f"{id},k,2,64,{xcc},{10 * id + xcc}\n" for xcc in (2, 0, 1) for id in (1, 2)),
    "merged": (
        "Dispatch_ID,Kernel_Name,GPU_ID,Grid_Size,obj,A,READ_4,obj_1,A_1,T[3],XCC_Index\n"
        "0,k,2,64,0x10,1,2,0x20,3,4,0\n"
    ),
    "only a header": HEADER,
}


@pytest.fixture(scope="module")
def query(tmp_path_factory):
    """Runs SQL on what one of the texts above became."""
    folder = tmp_path_factory.mktemp("csv")
    texts = list((ALIKE | REFUSED | OTHERS).items())
    for number, (_, text) in enumerate(texts):
        (folder / str(number)).write_bytes(text.encode())
    lake = Lake(tmp_path_factory.mktemp("lake"))
    lake.ingest(folder / str(number) for number in range(len(texts)))
    paths = {name: str(folder / str(number)) for number, (name, _) in enumerate(texts)}
    with lake._opened() as connection:
        sources = dict(connection.fetch("SELECT path, source_id FROM sources"))

        def run(name, sql):
            connection.keep_to([sources.get(paths[name], 0)], [paths[name]])
            return connection.fetch(sql)

        yield run


@pytest.mark.parametrize("name", ALIKE)
def test_other_spellings_give_the_same_rows(query, name):
    everything = """SELECT dispatch_id, kernel, device, duration_ns, counter, value
        FROM dispatches JOIN rocprof_counter_values USING (source_id, dispatch_id) ORDER BY ALL"""
    assert query(name, everything) == [
        (1, "copy(float*, int)", 1, 100, "Busy", 0.25),
        (1, "copy(float*, int)", 1, 100, "SQ_WAVES", 16384),
        (2, "copy(float*, int)", 1, 100, "Busy", 1.5),
        (2, "copy(float*, int)", 1, 100, "SQ_WAVES", 8),
    ]


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_or_ambiguous_file_is_refused_with_its_line(query, cause):
    [(code, message)] = query(cause, "SELECT code, message FROM failures")
    assert (code, message[:5]) == ("damaged", "line ")
    assert cause in message


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("clean", []),
        ("ruined", ["rounded_values", "ruined_timestamps"]),
        ("gap", ["empty_values"]),
        ("nan", ["not_finite"]),
        ("wide with notes", ["text_column"]),
        ("passes", ["reused_dispatch_ids"]),
        ("only a header", ["no_dispatches"]),
    ],
)
def test_warnings(query, name, codes):
    warnings = "SELECT code FROM diagnostics WHERE severity = 'warning' ORDER BY code"
    assert [code for (code,) in query(name, warnings)] == codes


def test_ruined_timestamps_are_null(query):
    times = "SELECT start_timestamp, end_timestamp FROM rocprof_dispatches"
    assert query("ruined", times) == [(None, None)]


def test_quotes_that_the_profiler_did_not_escape_stay_in_the_name(query):
    assert query("quotes", "SELECT kernel FROM rocprof_kernels") == [('op<"a", 1>(int, int)',)]


def test_an_id_that_comes_again_is_another_pass_or_another_dispatch(query):
    values = "SELECT dispatch_id, pass, counter FROM counter_values ORDER BY value"
    assert query("passes", values) == [(1, 1, "A"), (1, 2, "B"), (10**12 + 1, 1, "B")]
    assert query("passes", "SELECT symbol, value FROM hotspots ORDER BY ALL") == [
        ("copy(float*, int)", 100),
        ("other", 100),
    ]
    recorded = "SELECT dispatch_id, execution, unique_id FROM rocprof_dispatches ORDER BY row_index"
    assert query("passes", recorded) == [(1, 1, 1), (1, 2, 1), (1, 1, 10**12 + 1)]


def test_rows_per_xcc_are_instances_in_any_order(query):
    values = 'SELECT dispatch_id, value, "values" FROM counter_values ORDER BY 1'
    assert query("per XCC", values) == [(1, 33, [10, 11, 12]), (2, 63, [20, 21, 22])]


def test_rows_per_xcc_are_not_parted_by_chunks(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "CHUNK_BYTES", 50)
    lines = [f"{id},k,2,64,{xcc},{id}\n" for id in range(12) for xcc in range(8)]
    (file := tmp_path / "a.csv").write_text(OTHERS["per XCC"].splitlines(True)[0] + "".join(lines))
    lake.ingest(file, jobs=1)
    totals = "SELECT value, instances FROM counter_values ORDER BY dispatch_id"
    assert rows(lake, totals) == [(8 * id, 8) for id in range(12)]


def test_streamed_samples_are_not_taken_for_counters(lake, tmp_path):
    write_csv(tmp_path / "in", dispatch(1, A=1))
    samples = CLEAN.replace("Start_Timestamp,End_Timestamp", "Timestamp,Other")
    (tmp_path / "in/7_spm_counter_collection_trace.csv").write_text(samples)
    assert not lake.ingest(tmp_path / "in").failures
    assert rows(lake, "SELECT counter FROM counter_values") == [("A",)]


def test_a_merged_file_shows_its_passes_and_channels(query):
    values = "SELECT pass, counter, instance, value FROM rocprof_counter_values ORDER BY value"
    assert query("merged", values) == [
        (1, "A", None, 1),
        (1, "READ_4", None, 2),
        (2, "A", None, 3),
        (2, "T", 3, 4),
    ]


@pytest.mark.parametrize("shortest", [0, 1000], ids=["by groups", "line by line"])
def test_dispatches_that_straddle_chunks_stay_whole(lake, tmp_path, monkeypatch, shortest):
    monkeypatch.setattr(blocks, "SHORTEST_CHUNK", shortest)
    monkeypatch.setattr(cells, "CHUNK_BYTES", 700)
    monkeypatch.setattr(cells, "LONGEST_GROUP_BYTES", 0)
    dispatches = [dispatch(id, A=id, B=10 * id, C=100 * id) for id in range(1, 51)]
    lake.ingest(write_csv(tmp_path, *dispatches), jobs=1)
    totals = "SELECT dispatch_id, max(pass), sum(value) FROM counter_values GROUP BY 1 ORDER BY 1"
    assert rows(lake, totals) == [(id, 1, 111 * id) for id in range(1, 51)]
    assert rows(lake, "SELECT count(*) FROM rocprof_dispatches") == [(50,)]


def test_every_way_of_naming_an_agent_finds_it(lake, tmp_path):
    for number, agent in enumerate(["Agent 2", "2", "Agent 5", "GPU 1", "Agent 9"]):
        launch = dispatch(1, agent=agent, pid=number, A=1)
        write_csv(tmp_path / "in", launch, name=str(number), gpus=(MI300X, MI250X))
    summary = lake.ingest(tmp_path / "in")
    archs = rows(lake, "SELECT arch FROM dispatch_devices ORDER BY source_id")
    assert archs == [("gfx90a",)] * 4 + [(None,)]
    assert [warning.code for warning in summary.warnings] == ["unknown_agent"]


def test_a_system_file_gives_the_constants_however_it_was_saved(lake, tmp_path):
    (tmp_path / "pmc_perf.csv").write_text(WIDE + WIDE_ROWS)
    (tmp_path / "sysinfo.csv").write_text(
        "IP Blocks;GPU Arch;cu_per_gpu;simd_per_cu;se_per_gpu;num_xcd\n"
        ";;count;count;count;count\n"
        "SQ;gfx942;1.304;4;32;1\n"
    )
    lake.ingest(tmp_path / "pmc_perf.csv")
    constants = "SELECT arch, constants->>'cu_count', constants->>'num_xcc' FROM dispatch_devices"
    assert rows(lake, constants) == [("gfx942", "1304.0", "8.0")]


@pytest.mark.parametrize("is_kept", [False, True])
def test_the_command_of_a_workload_is_stored_only_if_asked_for(lake, tmp_path, is_kept):
    (tmp_path / "pmc_perf.csv").write_text(WIDE + WIDE_ROWS)
    (tmp_path / "sysinfo.csv").write_text("Command,ip_blocks,gpu_arch\n./app --key=k,SQ,gfx942\n")
    lake.ingest(tmp_path / "pmc_perf.csv", keep_arguments=is_kept)
    [(properties,)] = rows(lake, "SELECT properties FROM rocprof_agents")
    assert "gfx942" in properties and ("--key=k" in properties) == is_kept


def test_a_pass_that_comes_in_a_later_ingest_is_matched_with_the_first(lake, tmp_path):
    assert lake.ingest(write_csv(tmp_path / "pmc_1", dispatch(1, A=1)), run="a").warnings == []
    summary = lake.ingest(write_csv(tmp_path / "pmc_2", dispatch(1, "other", B=1)), run="a")
    assert [warning.code for warning in summary.warnings] == ["unmatched_dispatches"] * 2


def test_each_rank_is_a_run_over_its_passes(lake, tmp_path):
    for number, pids in {1: (98, 101), 2: (120, 121), 10: (130, 133)}.items():
        for rank, pid in enumerate(pids):
            launches = [dispatch(1, f"rank{rank}", pid=pid, **{f"C{number}": 1})]
            if pid == 133:
                launches.append(dispatch(2, "stray", pid=pid, C10=1))
            write_csv(tmp_path / "out" / f"pmc_{number}" / "host", *launches, name=str(pid))
    summary = lake.ingest(tmp_path / "out")
    runs = """SELECT list(DISTINCT kernel ORDER BY kernel), list(DISTINCT pass ORDER BY pass)
        FROM dispatches JOIN counter_values USING (source_id, dispatch_id)
        JOIN sources USING (source_id) GROUP BY run_id ORDER BY ALL"""
    assert rows(lake, runs) == [(["rank0"], [1, 2, 10]), (["rank1", "stray"], [1, 2, 10])]
    times = rows(lake, "SELECT symbol, sum(value) FROM hotspots GROUP BY ALL ORDER BY ALL")
    assert times == [("rank0", 100), ("rank1", 100), ("stray", 100)]
    [warning] = summary.warnings
    assert warning.code == "unmatched_dispatches"
    assert "the first is 2 (stray)" in warning.message
