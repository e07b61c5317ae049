"""Every reference of the corpus: by the plain rows for single files, by export for merges."""

import struct
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from arrowprof import Lake
from arrowprof.core.errors import QueryError
from tests.formats.llvm.reference import EXTERNAL, Function, export, llvm_merge, merged, read
from tests.support import corpus, corpus_names, rows

GOOD = ("host", "synthetic", "upstream", "indexed", "merge", "device")
BINARIES = [
    name for folder in GOOD for name in corpus_names("llvm-instr", f"{folder}/**/*.prof[rd]*")
]
CAUSES = {
    "bad/counter-above-2p56": "at offset 0x220: a count of 72,057,594,037,927,937 is above 2^56",
    "bad/counter-out-of-range": "record 2 points outside the counters",
    "bad/cut-in-counters": "counters at offset 0x220: needs 152 bytes, 56 remain",
    "bad/cut-in-header": "header at offset 0x10: needs 112 bytes, 84 remain",
    "bad/cut-in-second-profile": "counters at offset 0x390: needs 48 bytes, 40 remain",
    "bad/cut-in-values": "value data at offset 0x2f8: needs 312 bytes, 140 remain",
    "bad/empty": "its process died before writing",
    "bad/future-version": "raw version 99 is not read",
    "bad/name-missing": "record 0 has no name",
    "bad/names-claim-petabyte": "claims 1,125,899,906,842,624 bytes of names",
    "bad/objects-from-two-compilers": "mixes objects from different versions of LLVM",
    "bad/trailing-garbage": "after the last segment there is b'leftover'",
    "correlated/c22-binary": "binary correlation",
    "correlated/c22-debug-info": "debug-info correlation",
}


@pytest.fixture(scope="module")
def root():
    return corpus("llvm-instr")


@pytest.fixture(scope="module")
def connection(root, tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("corpus"))
    files = [file for folder in GOOD for file in sorted((root / folder).rglob("*.prof*"))]
    doubted = lake.ingest(files, jobs=1).failures
    assert [(Path(f.path).name, f.code) for f in doubted] == [
        ("merged-weighted.proftext", "may_repeat")
    ]
    assert lake.ingest(doubted[0].path, run="weighted").failures == []
    with lake._opened() as connection:
        yield connection


@pytest.fixture(scope="module")
def functions_by_file(connection):
    """What the plain views say of each file, added up over its segments."""
    connection.fetch("RESET VARIABLE selected_sources")
    files = defaultdict(lambda: defaultdict(lambda: Function([])))

    def grouped(view, keys, value):
        rows = connection.fetch(
            f"""SELECT path, name, func_hash, {keys}, {value}
                FROM {view} JOIN sources USING (source_id) GROUP BY ALL ORDER BY ALL"""
        )
        return (
            (files[Path(path)][name, func_hash], *rest) for path, name, func_hash, *rest in rows
        )

    for function, _, count in grouped("llvm_counters", "counter", "sum(count)"):
        function.counts.append(count)
    for function, _, bits in grouped("llvm_bitmap_bytes", "byte", "bit_or(bits)"):
        function.bitmap.append(bits)
    for function, kind, site, _ in grouped("llvm_value_sites", "kind, site", "count(*)"):
        function.sites[kind, site] = Counter()
    values = grouped(
        "llvm_values", "kind, site, coalesce(target, memop_size_bytes::VARCHAR)", "sum(count)"
    )
    for function, kind, site, target, count in values:
        function.sites[kind, site][target or EXTERNAL] = count
    return files


@pytest.mark.parametrize("name", BINARIES)
def test_rows_of_a_file_and_of_its_text_match_llvm(root, functions_by_file, name):
    file = (root / name).resolve()
    expected = read(file.with_suffix(".proftext")).functions
    assert functions_by_file[file.with_suffix(".proftext")] == expected
    if file.stem == "cpp23-vtables":  # Its reference was made without the names of vtables.
        sites = (
            site for function in functions_by_file[file].values() for site in function.sites.items()
        )
        vtables = [targets for (kind, _), targets in sites if kind == "vtable" and targets]
        assert any(targets["_ZTV6Circle"] == 28 for targets in vtables)
        for targets in vtables:
            total = targets.total()
            targets.clear()
            targets[EXTERNAL] = total
    assert functions_by_file[file] == expected


@pytest.mark.parametrize(
    "name",
    [
        "c19-mcdc-s390x",
        "c22-byte-entry-only",
        "c22-cs-pass2",
        "c22-entry-first",
        "c22-external-targets",
        "c22-loop-entries",
        "c22-temporal-byte",
        "c22-weak-twice",
    ],
)
def test_text_export_is_llvms_byte_for_byte(root, connection, name):
    file = root / "host" / f"{name}.profraw"
    assert (
        export(connection, "proftext", file, dedup="none")
        == file.with_suffix(".proftext").read_bytes()
    )


@pytest.mark.parametrize(
    "name", ["c14-ir", "c16-ir", "c18-ir", "c22-cs", "c22-mcdc", "c22-temporal", "cpp22-vtables"]
)
def test_indexed_export_has_llvms_header_summary_and_content(root, connection, name, tmp_path):
    file, ours = root / "indexed" / f"{name}.profdata", tmp_path / "ours.profdata"
    ours.write_bytes(export(connection, "profdata", file))
    header_and_summary = 40 + 448
    assert ours.read_bytes()[:16] == file.read_bytes()[:16]
    assert ours.read_bytes()[72:header_and_summary] == file.read_bytes()[72:header_and_summary]
    assert llvm_merge(ours) == read(file.with_suffix(".proftext"))


def test_version_14_has_llvms_uniformity_bits(root, connection):
    theirs = root / "indexed/c23-device.profdata"
    drain = root / "device/double-drain/gfx90a.0.app.31384.profraw"
    for file in (theirs, drain):
        ours = export(connection, "profdata", file)
        assert (ours[8], len(ours)) == (14, theirs.stat().st_size)
        for (_, func_hash), function in read(theirs.with_suffix(".proftext")).functions.items():
            start = struct.pack("<QQ", func_hash, len(function.counts))
            size = 8 * (len(function.counts) + 4)  # To the end of the bits.
            assert start + theirs.read_bytes().partition(start)[2][:size] in ours


@pytest.mark.parametrize(
    ("inputs", "options", "reference"),
    [
        ("mixed-versions/*.profraw", {}, "mixed-versions/merged"),
        ("rules/[ab].proftext", {}, "rules/merged-ab"),
        ("rules/[ab].proftext", {"sparse": True}, "rules/merged-ab-sparse"),
    ],
)
def test_merges_match_llvm(root, connection, inputs, options, reference):
    files = (root / "merge").glob(inputs)
    assert merged(connection, *files, **options) == read(root / f"merge/{reference}.proftext")


def test_the_order_of_sources_decides_which_record_is_first(root, lake):
    files = [root / "merge/rules" / name for name in ("b.proftext", "a.proftext")]
    lake.ingest(files)
    with lake._opened() as connection:
        assert merged(connection, *files) == read(root / "merge/rules/merged-ba.proftext")


def test_a_site_keeps_the_255_targets_that_are_busiest_overall(root, connection):
    folder = root / "merge/fanout"

    def targets(content):
        return max((site for f in content.functions.values() for site in f.sites.values()), key=len)

    ours, llvms = merged(connection, *folder.glob("*.profraw")), read(folder / "merged.proftext")
    exact = sum((targets(read(file)) for file in folder.glob("run*.proftext")), Counter())
    assert targets(ours).items() <= exact.items()
    assert list(targets(ours).values()) == [count for _, count in exact.most_common(255)]
    for key, function in llvms.functions.items():
        assert ours.functions[key].counts == function.counts


@pytest.mark.parametrize(
    ("name", "version"),
    [("c16-fe", 7), ("c19-fe", 12), ("c22-fe", 13), ("c23-fe", 14), ("rust195-cov", 12)],
)
def test_front_end_profiles_get_the_version_of_their_hash_function(root, connection, name, version):
    assert export(connection, "profdata", root / "host" / f"{name}.profraw")[8] == version


def test_front_end_profiles_of_both_hash_functions_draw_a_warning(root, connection, caplog):
    export(connection, "profdata", root / "host/c19-fe.profraw", root / "host/c22-fe.profraw")
    assert "hash functions differently" in caplog.text


def test_aliases_count_once_unless_told_otherwise(root, connection):
    file = root / "host/c22-weak-twice.profraw"
    twice, once = merged(connection, file, dedup="none"), merged(connection, file)
    (weak,) = (key for key, function in twice.functions.items() if function != once.functions[key])
    assert (max(twice.functions[weak].counts), max(once.functions[weak].counts)) == (24, 12)


@pytest.mark.parametrize("rule", ["none", "bounds"])
def test_device_cases_lose_only_repeats_of_logged_bounds(root, connection, rule):
    connection.fetch(f"RESET VARIABLE selected_sources; SET VARIABLE llvm_dedup = '{rule}'")
    dropped = connection.fetch(
        """SELECT parse_path(path)[-2], drain_number FROM llvm_dedup
           JOIN llvm_segments USING (source_id, segment) JOIN sources USING (source_id)
           WHERE NOT is_counted AND encoding = 'raw' ORDER BY ALL"""
    )
    repeats = [("double-drain", 0), ("double-drain-reloaded", 0), ("double-drain-reloaded", 2)]
    assert dropped == (repeats if rule == "bounds" else [])


def test_every_logged_device_file_gets_its_bounds(root, connection):
    connection.fetch("RESET VARIABLE selected_sources")
    unknown = """SELECT DISTINCT parse_path(path)[-2]
                 FROM llvm_segments JOIN sources USING (source_id)
                 ANTI JOIN llvm_bounds USING (source_id, segment) WHERE device_arch IS NOT NULL"""
    assert connection.fetch(unknown) == [("double-drain-v10",)]


def test_suspects_are_reported(root, connection):
    connection.fetch("RESET VARIABLE selected_sources; RESET VARIABLE llvm_dedup")
    warned = connection.fetch(
        """SELECT DISTINCT code, regexp_extract(path, '(host|device)/([^/.]*)', 2) AS case_name
           FROM diagnostics WHERE severity = 'warning' AND code NOT LIKE '%mismatch'
               AND case_name <> '' ORDER BY ALL"""
    )
    assert warned == [
        ("overlapping_bounds", "hsa-then-shadow"),
        *(("repeated_segment", f"c22-twice-{how}") for how in ("fork", "reset", "write")),
        ("same_drain", "double-drain-v10"),
    ]


def test_without_logs_the_drains_rule_counts_what_each_device_case_should(root, lake, tmp_path):
    cases = sorted(set((root / "device").iterdir()) - {root / "device/two-archs"})
    for case in cases:
        (tmp_path / case.name).mkdir()
        for file in case.glob("*.profraw"):
            (tmp_path / case.name / file.name).write_bytes(file.read_bytes())
    lake.ingest(tmp_path / case.name for case in cases)
    with lake._opened() as connection:
        ours = merged(connection, *tmp_path.glob("*/*.profraw"), dedup="drains")
    references = (next(case.glob("deduped.proftext"), case / "merged.proftext") for case in cases)
    assert ours == llvm_merge(*references)


def test_two_architectures_are_exported_one_at_a_time(root, connection):
    files = sorted((root / "device/two-archs").glob("*.profraw"))
    with pytest.raises(QueryError, match="gfx90a and gfx942 have functions in common"):
        merged(connection, *files)
    for file in files:
        assert merged(connection, file) == read(file.with_suffix(".proftext"))


def test_bad_files_name_their_cause(root, lake):
    summary = lake.ingest(root / "bad", root / "correlated")
    messages = {
        Path(failure.path).relative_to(root.resolve()): failure.message
        for failure in summary.failures
    }
    assert {str(path.with_suffix("")) for path in messages} == set(CAUSES)
    for name, cause in CAUSES.items():
        assert cause in messages[Path(f"{name}.profraw")]
    assert [warning.code for warning in summary.warnings] == ["no_value_data"]
    with lake._opened() as connection:
        file = root / "bad/continuous-with-value-sites.profraw"
        assert 100 in merged(connection, file, allow_incomplete=True).counts("main")


def test_raw_versions_5_and_7_give_what_their_own_llvm_shows(lake, root, tmp_path, caplog):
    old = corpus("faults/old-raw-versions") / "simple_project.profraw"
    assert not lake.ingest(old, root / "bad/old-version-7.profraw").failures
    summaries = """
        SELECT version, count(DISTINCT record), max(if(counter = 0, count, 0)),
               max(if(counter > 0, count, 0))
        FROM llvm_counters JOIN llvm_segments USING (source_id) GROUP BY ALL ORDER BY ALL"""
    assert rows(lake, summaries) == [(5, 6, 0, 1), (7, 12, 1, 100)]
    lake.export("profdata", tmp_path / "old.profdata")
    assert "clang before 13" in caplog.text
