"""Sample profiles and text ranges as inputs."""

import random
import re
from pathlib import Path

import pytest

from arrowprof import Lake
from arrowprof.binaries.elf import Elf
from arrowprof.core.errors import BadInput, QueryError
from arrowprof.feedback.extbinary import COMPRESS, Section
from arrowprof.formats.sample_profile import binary_nodes, nodes, text_reader
from tests.feedback import fuzz
from tests.fuzz.targets import profile as read
from tests.support import DATA, corpus, rows, run, tool

EXPECTED = Path(__file__).with_name("expected")
SHAPES = DATA / "perf/bin/shapes"
CONTEXTS = "[main:3.1 @ f]:10:1\n 1: 10 g:5\n !Attributes: 1\n[main]:7:0\n 3.1: 7 f:7\n"
ENCODINGS = (
    ["--text"],
    ["--binary"],
    ["--extbinary"],
    ["--extbinary", "--compress-all-sections"],
    ["--extbinary", "--split-layout"],
)


def profdata(*arguments):
    return run(tool("llvm-profdata-22"), "merge", "--sample", *arguments)


def random_profile(seed):
    """Few names and locations, so that profiles overlap."""
    draw, names = random.Random(seed), ["main", "_Z1fi", "a.__uniq.7", "ns::g", "h.cold"]

    def body(depth):
        for _ in range(draw.randint(1, 4)):
            site = " " * depth + draw.choice(["1", "2", "2.3", "65535"])
            if depth < 4 and draw.random() < 0.4:
                yield f"{site}: {draw.choice(names)}:{draw.randrange(900)}\n"
                yield from body(depth + 1)
            else:
                calls = (f" {name}:{draw.randrange(1, 50)}" for name in draw.sample(names, 2))
                yield f"{site}: {draw.randrange(99)}{''.join(calls) * draw.randint(0, 1)}\n"

    return "".join(f"{name}:{draw.randrange(9999)}:3\n{''.join(body(1))}" for name in names)


def text_ranges(shift):
    """Of `Square::area`, which lld put a page above its offset in the file."""
    start = 0x860 + shift
    return f"1\n{start:x}-{start + 7:x}:50\n0\n0\n// build_id: 0x{Elf(SHAPES).build_id}\n// /x\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A folder for each case, which is a label in the lake."""
    folder = tmp_path_factory.mktemp("inputs")

    def put(name, text, *encoding):
        (file := folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        if encoding:
            profdata(file, *encoding, "-o", file)

    for seed, encoding in enumerate(2 * ENCODINGS):
        put(f"fleet/{seed}", random_profile(seed), *encoding)
    for case, text in {"probes": fuzz.PROBED, "contexts": CONTEXTS}.items():
        put(f"{case}/a", text)
        put(f"{case}/b", text, "--extbinary")
    (symbols := folder / "symbols").write_text("never_sampled\n")
    options = "--extbinary", "--use-md5", "--gen-partial-profile", f"--prof-sym-list={symbols}"
    put("hashes/a", random_profile(20), *options)
    put("hashes/b", random_profile(21), *options)
    put("huge/a", f"f:{2**64 - 1}:0\n 1: {2**64 - 1}\n")
    put("huge/b", "\ufeff# typed on Windows\r\n\r\nf:5:0 \r\n 1: 5")
    put("rebuilt/a", fuzz.PROBED.replace("72617220756", "5"))
    put("rebuilt/b", fuzz.PROBED.replace("72617220756", "6"))
    put("mixed/a", fuzz.PROBED.replace("2959", "1"))
    put("mixed/b", random_profile(22))
    put("offsets/a", text_ranges(0))
    put("addresses/a", text_ranges(0x1000))
    put("both/a", "// Please split this file.\n" + fuzz.RANGES + "\n" + text_ranges(0))
    put("both/b", "_ZNK3geo6Square4areaEl:1000:0\n 0: 100\n")
    with pytest.MonkeyPatch.context() as patch:
        # Some functions are larger than these batches, and some smaller.
        patch.setattr(text_reader, "BATCH_BYTES", 300)
        patch.setattr(binary_nodes, "BATCH_BYTES", 40)
        patch.setattr(nodes, "BATCH_ITEMS", 10)
        lake = Lake(folder / "lake")
        summary = lake.ingest(folder / "in", layout="{case}/*", binary=SHAPES, jobs=1)
    assert summary.failures == []
    return folder


def export(folder, case, kind="sample-text", **options):
    Lake(folder / "lake").export(kind, folder / "out", select=f"case={case}", **options)
    return folder / "out"


@pytest.mark.parametrize("case", ["fleet", "probes", "contexts"])
def test_merge_is_llvm_profdatas(folder, case):
    expected = profdata("--text", *(folder / "in" / case).iterdir(), "-o", "-")
    assert export(folder, case).read_text() == expected
    if case != "contexts":
        assert profdata("--text", export(folder, case, "sample-extbinary"), "-o", "-") == expected


def test_summary_counts_once_what_is_both_inlined_and_in_its_own_function(folder):
    def summary(file):
        shown = run(tool("llvm-profdata-22"), "show", "--sample", "--detailed-summary", file)
        return shown[shown.index("Total functions") :]

    profdata(*(folder / "in/probes").iterdir(), "--extbinary", "-o", folder / "theirs")
    assert summary(export(folder, "probes", "sample-extbinary")) == summary(folder / "theirs")


def test_hashed_names_flags_and_symbol_lists_are_kept(folder):
    def shown(file):
        show = [tool("llvm-profdata-22"), "show", "--sample", file]
        flags = re.findall(r"Flags: (.*)", run(*show, "--show-sec-info-only"))
        return flags, sorted(run(*show, "--show-prof-sym-list").splitlines())

    ours, theirs = export(folder, "hashes", "sample-extbinary"), folder / "theirs"
    options = "--extbinary", "--use-md5", "--gen-partial-profile", "-o", theirs
    profdata(*(folder / "in/hashes").iterdir(), *options)
    assert "never_sampled" in shown(ours)[1]
    assert shown(ours)[1] == shown(theirs)[1]
    assert shown(ours)[0][:2] == ["{partial}", "{fixlenmd5}"]


def test_sums_saturate(folder):
    assert export(folder, "huge").read_text() == (folder / "in/huge/a").read_text()


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("rebuilt", "different builds of _ZL5weighj"),
        ("mixed", "mixed/a has pseudo-probes and .*mixed/b does not"),
        ("hashes", "cannot hold names that are hashes"),
    ],
)
def test_what_does_not_add_up_is_refused(folder, case, reason):
    with pytest.raises(QueryError, match=reason):
        export(folder, case)


def test_text_ranges_may_count_from_the_file_or_the_first_segment(folder):
    by_offset = export(folder, "offsets").read_text()
    assert by_offset.startswith("_ZNK3geo6Square4areaEl:400:0\n 0: 50\n")
    assert export(folder, "addresses").read_text() == by_offset


@pytest.mark.parametrize(("inputs", "total"), [(None, 400), ("profiles", 1000), ("all", 1400)])
def test_profiles_are_added_to_recordings_only_when_asked(folder, inputs, total):
    assert export(folder, "both", inputs=inputs).read_text().split(":")[1] == str(total)


def test_profiles_have_hotspots_and_call_targets(folder):
    of_case = "JOIN labels USING (source_id) WHERE labels.value = 'probes' GROUP BY ALL ORDER BY 1"
    lake = Lake(folder / "lake")
    costs = rows(lake, f"SELECT symbol, sum(hotspots.value) FROM hotspots {of_case}")
    assert costs == [("even", 2 * 1624), ("main", 2 * 2959)]
    calls = rows(lake, f"SELECT target, caller, site, sum(count) FROM call_targets {of_case}")
    assert calls == [("even", "main", "5", 2 * 438), ("odd", "main", "5", 2 * 192)]


def test_autofdos_profiles_come_back_as_they_went_in(lake, tmp_path):
    files = [corpus("faults/sample-profile-input") / "app.prof", EXPECTED / "shapes.extbinary"]
    lake.ingest(files, jobs=1)
    for file, kind in zip(files, ("sample-text", "sample-extbinary"), strict=True):
        [(source_id,)] = rows(lake, "SELECT source_id FROM sources WHERE path = $p", p=str(file))
        lake.export(kind, tmp_path / "out", select=f"source_id={source_id}")
        assert (tmp_path / "out").read_bytes() == file.read_bytes()


def with_profiles(content):
    return fuzz.sectioned((Section.NAMES, 0, fuzz.NAMES), (Section.PROFILES, 0, content))


DEEP = "f:1:0\n" + "".join(f"{' ' * depth}1: g:1\n" for depth in range(1, 300))
BOMB = fuzz.sectioned((Section.NAMES, COMPRESS, fuzz.packed(bytes(10**7))))


@pytest.mark.parametrize(
    ("format", "content", "cause"),
    [
        ("sample_profile", "f:1:0\n 1: 2\n   1: 2\n", "line 3 .* indented too far"),
        ("sample_profile", "f:1:0\n 1: 2 g\n", "TARGET:COUNT is expected"),
        ("sample_profile", "f:1:0\n 65536: 2\n", "out of range"),
        ("sample_profile", f"f:1:0\n 1: {2**64}\n", "does not fit in 64 bits"),
        ("sample_profile", DEEP, "more than 256 deep"),
        ("sample_profile", (EXPECTED / "shapes.extbinary").read_bytes()[:-9], "truncated"),
        ("sample_profile", with_profiles(fuzz.FUNCTION[:-1]), "a function does not end"),
        ("sample_profile", with_profiles(fuzz.numbers(0, 2, 0, 0, 0)), "beyond the 2 listed"),
        ("sample_profile", with_profiles(fuzz.numbers(2**64, 0, 0, 0, 0)), "fit in 64 bits"),
        ("sample_profile", BOMB, "over the limit"),
        ("autofdo", "3\n10-20:5\n", "1 of its 3 ranges follow"),
        ("autofdo", "1\n10-20:5\n0\n", "branches .* the file ends before them"),
        ("autofdo", "1\n10-20:5\n30-40:5\n0\n0\n", "line 3 .* the number of addresses"),
        ("autofdo", "1\n10-20:5\n0\n0\n", "ingest it with that alone as --binary"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_damage_is_named(tmp_path, format, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(format, "p", content.encode() if isinstance(content, str) else content, tmp_path)
