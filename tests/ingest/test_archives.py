import bz2
import errno
import gzip
import io
import lzma
import os
import random
import shutil
import struct
import tarfile
import time
import unicodedata
import zipfile
from itertools import count
from pathlib import Path

import pytest
import zstandard

from arrowprof import ArrowprofError, Lake
from arrowprof.ingest import unpacking
from arrowprof.ingest.discover import discover
from arrowprof.ingest.fetch import Scratch
from arrowprof.io import archives
from tests.samples import DAMAGED, contents, numbers, profile, write
from tests.support import DATA, rows

COMPRESSORS = {
    "gz": gzip.compress,
    "xz": lzma.compress,
    "zst": zstandard.compress,
    "bz2": bz2.compress,
}
APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X".ljust(163, b"\0")
WRITTEN = 1_700_000_001
PATHS = "SELECT path FROM sources ORDER BY source_id"


def tar(members):
    """From (name, content) pairs, where content may instead be the fields of a special member."""
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if isinstance(content, dict):
                for field, value in content.items():
                    setattr(info, field, value)
                content = b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return stream.getvalue()


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return stream.getvalue()


def test_every_kind_is_told_by_content(lake, tmp_path):
    files = {"1": tar([("p", profile(1))]), "2": zipped([("p", profile(2))])}
    for index, compress in enumerate(COMPRESSORS.values()):
        files[f"3{index}"] = compress(tar([("p", profile(30 + index))]))
        # In two streams, as parallel compressors write.
        files[f"4{index}"] = compress(profile(40 + index)[:99]) + compress(profile(40 + index)[99:])
    assert lake.ingest(write(tmp_path / "in", files)).failures == []
    assert numbers(lake) == [1, 2, 30, 31, 32, 33, 40, 41, 42, 43]


def test_members_keep_their_paths_and_sort_by_them(lake, tmp_path):
    inner = gzip.compress(tar([("./b/p.gz", gzip.compress(profile(2))), ("a", profile(1))]))
    write(tmp_path, {"ci.zip": zipped([("z\\é", profile(3)), ("job.tgz", inner), ("log", b"ok")])})
    summary = lake.ingest(tmp_path / "ci.zip")
    names = ["job.tgz/a", "job.tgz/b/p.gz", "z/é"]
    assert rows(lake, PATHS) == [(f"{tmp_path}/ci.zip/{name}",) for name in names]
    assert (numbers(lake), summary.skipped) == ([1, 2, 3], {"no known format": 1})


def test_a_tarball_and_compressed_files_give_the_tables_of_their_folder(tmp_path, monkeypatch):
    # Identified by several processes, each of which brings the sidecars that it needs.
    monkeypatch.setattr("arrowprof.ingest.workers.MANY_FILES", 2)
    files = {
        str(file.relative_to(DATA)): file.read_bytes()
        for file in filter(Path.is_file, DATA.rglob("*"))
    }
    inputs = {
        "folder": DATA,
        "tarball": write(tmp_path, {"all.tar.zst": zstandard.compress(tar(files.items()))})
        / "all.tar.zst",
        "each": write(
            tmp_path / "each",
            {f"{name}.gz": gzip.compress(data, 1) for name, data in files.items()},
        ),
    }
    tables = {}
    for name, path in inputs.items():
        lake = Lake(tmp_path / f"{name}.lake")
        assert lake.ingest(path, jobs=2).failures == []
        tables[name] = contents(lake, paths=False)
    assert tables["tarball"] == tables["folder"] == tables["each"]


def test_files_that_decompress_to_one_name_stay_apart(lake, tmp_path):
    files = {"p": 1, "p.gz": gzip.compress(profile(2)), "p.xz": lzma.compress(profile(3))}
    folder = write(tmp_path / "in", files)
    packed = tar([("q", profile(4)), ("q.gz", gzip.compress(profile(5)))])
    lake.ingest(write(folder, {"t": packed}))
    assert numbers(lake) == [1, 2, 3, 4, 5]


def test_an_unchanged_archive_is_not_opened_again(lake, tmp_path, monkeypatch):
    packed = tar([("main/a", profile(1)), ("dev/b", profile(2)), ("dev/copy", profile(2))])
    folder = write(tmp_path / "in", {"all.tar": packed, "log.gz": gzip.compress(b"text")})
    lake.ingest(folder)
    with monkeypatch.context() as patch:
        patch.setattr(archives, "members", lambda _: pytest.fail("it was opened"))
        summary = lake.ingest(folder, layout="all.tar/{branch}/*")
        lake.ingest(folder / "all.tar", layout="{again}/*")
    assert (summary.unchanged, summary.copies, summary.skipped.total()) == (2, 1, 1)
    assert numbers(lake, select=["branch=main", "again=main"]) == [1]
    lake.forget(folder / "all.tar" / "main")
    assert lake.ingest(folder).added == {"iree": 1}


def test_a_failed_member_fails_again_and_clears_when_mended(lake, tmp_path):
    write(tmp_path, {"t": tar([("a", profile(1)), ("b", DAMAGED), ("c.gz", b"\x1f\x8b\x08cut")])})
    for _ in range(2):
        failures = lake.ingest(tmp_path / "t").failures
        assert sorted(failure.path for failure in failures) == [
            f"{tmp_path}/t/b",
            f"{tmp_path}/t/c.gz",
        ]
    write(tmp_path, {"t": tar([("b", profile(2)), ("c.gz", gzip.compress(profile(3)))])})
    lake.ingest(tmp_path / "t")
    assert (numbers(lake), rows(lake, "FROM failures")) == ([1, 2, 3], [])


def test_no_member_is_written_outside_the_scratch_folder(lake, tmp_path):
    outside = write(tmp_path / "outside", {"kept": 9})
    up = "../" * 20 + str(outside)[1:]
    members = [
        (f"{up}/a", profile(1)),
        (f"{outside}/b", profile(2)),
        ("link", {"type": tarfile.SYMTYPE, "linkname": str(outside)}),
        ("link/c", profile(3)),
        ("same", {"type": tarfile.LNKTYPE, "linkname": "link/c"}),
        ("device", {"type": tarfile.CHRTYPE}),
    ]
    hard = [("d", {"type": tarfile.LNKTYPE, "linkname": f"{up}/kept"})]
    files = {"1.tar": tar(members), "2.zip": zipped([(f"{up}/e", profile(5))]), "3.tar": tar(hard)}
    summary = lake.ingest(write(tmp_path / "in", files))
    assert {file.name: file.read_bytes() for file in outside.iterdir()} == {"kept": profile(9)}
    assert sum("leads out of its archive" in failure.message for failure in summary.failures) == 3
    assert (summary.copies, summary.skipped["a link or a device in an archive"]) == (1, 2)
    assert numbers(lake) == [3, 2]


def test_limits(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "EXPANSION_ALLOWANCE_BYTES", 2**20)
    monkeypatch.setattr(unpacking, "MOST_MEMBERS", 5)
    nested = profile(1)
    for _ in range(5):
        nested = gzip.compress(nested)
    huge_header = tarfile.TarInfo("x")
    huge_header.type, huge_header.size = tarfile.XHDTYPE, 2**32
    files = {
        "deeper than the limit of 4": nested,
        "unpacks to more than the limit": zstandard.compress(bytes(2**26)),
        "limit of 5 members": tar([(str(n), b"") for n in range(6)]),
        "header is over the limit": huge_header.tobuf(tarfile.USTAR_FORMAT),
    }
    failures = lake.ingest(write(tmp_path / "in", files)).failures
    assert len(failures) == len(files)
    for failure in failures:
        assert failure.path.rpartition("/")[2] in failure.message


def test_a_damaged_archive_never_loses_members_quietly(lake, tmp_path):
    rng, files = random.Random(7), {}
    for index in range(150):
        members = [(name, profile(index * 3 + n + 1)) for n, name in enumerate("abc")]
        plain = tar(members).rstrip(b"\0")
        pack = rng.choice([None, zipped, *COMPRESSORS.values()])
        packed = zipped(members) if pack is zipped else pack(tar(members)) if pack else plain
        # Past the signature, or it is merely a file of no known format.
        files[f"{index:03}"] = packed[: rng.randrange(16 if pack else 300, len(packed))]
    headers = tar([("a", profile(998)), ("b", profile(999))])
    files["bad second header"] = headers.replace(b"b\0\0\0\0\0", b"c\0\0\0\0\0")
    files["two in one"] = headers + headers
    summary = lake.ingest(write(tmp_path / "in", files))
    assert sorted(Path(failure.path).name for failure in summary.failures) == sorted(files)
    assert rows(lake, "SELECT DISTINCT code, byte_offset IS NULL FROM failures") == [
        ("damaged", False)
    ]
    assert numbers(lake) == []


@pytest.mark.parametrize("depth", [1, 2])
def test_full_scratch_space_is_not_held_against_the_archive(lake, tmp_path, monkeypatch, depth):
    def write_or_fail(self, member):
        if member.name == "./a":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_member(self, member)

    write_member = unpacking.Unpacking._write
    monkeypatch.setattr(unpacking.Unpacking, "_write", write_or_fail)
    archive = write(tmp_path / "0", {"a": 1})
    for level in range(1, depth + 1):
        archive = Path(shutil.make_archive(tmp_path / str(level) / "in", "tar", archive)).parent
    with pytest.raises(ArrowprofError, match=r"No space left on device\. Point TMPDIR"):
        lake.ingest(archive)
    assert rows(lake, "FROM failures") == []


def test_nothing_hides_behind_a_tars_padding(lake, tmp_path):
    folder = write(tmp_path / "members", {"a": 1})
    tar = Path(shutil.make_archive(tmp_path / "one", "tar", folder)).read_bytes()
    padded = tar + bytes(3 * 2**20)
    summary = lake.ingest(write(tmp_path / "in", {"joined": padded + tar, "padded": padded}))
    [failure] = summary.failures
    assert (failure.path[-6:], summary.added.total()) == ("joined", 1)
    assert "were two concatenated?" in failure.message


def unpacked(file, scratch):
    scratch.mkdir()
    return Scratch(scratch).files_of(*discover([str(file)]))


def test_what_macos_adds_is_skipped_by_its_content(lake, tmp_path):
    extra = [("._a.profraw", APPLE_DOUBLE), ("__MACOSX/sub/._perf.data", APPLE_DOUBLE)]
    files = {"1.tar": tar([*extra, ("._real", profile(1))]), "2.zip": zipped(extra)}
    folder = write(tmp_path / "in", files | dict(extra) | {"__MACOSX/._real": 2})
    summary = lake.ingest(folder, folder / "._a.profraw")
    assert (summary.failures, summary.skipped.total(), numbers(lake)) == ([], 6, [1, 2])


def test_names_that_collide_or_that_no_folder_could_hold(lake, tmp_path):
    names = ["A", "a", "\u00e9", "e\u0301", "Run/x", "run/x", "run", "b/c", "b", "b.gz", "l" * 300]
    names += ["l" * 301, "deep/" * 2000 + "x", "new\nline", "[*?]", "caf\udce9", "\u00e9\0x"]
    packed = tar(
        (name, gzip.compress(profile(number)) if name == "b.gz" else profile(number))
        for number, name in enumerate(names, 1)
    )
    file = write(tmp_path, {"all.tar": packed}) / "all.tar"
    assert lake.ingest(file).failures == []
    assert sorted(numbers(lake)) == list(range(1, len(names) + 1))
    places = [str(member.file) for member in unpacked(file, tmp_path / "scratch")]
    on_macos = {unicodedata.normalize("NFD", place).lower() for place in places}
    assert len(on_macos) == len(names)


def test_folders_that_differ_in_case_keep_their_own_sidecars(tmp_path):
    names = [f"{folder}/{name}" for name in ("counters", "agents") for folder in ("Run", "run")]
    file = write(tmp_path, {"all.tar": tar((name, name.encode()) for name in names)}) / "all.tar"
    for member in unpacked(file, scratch := tmp_path / "scratch"):
        sidecar = (scratch / member.file).with_name("agents")
        assert sidecar.read_text() == f"{Path(member.path).parent.name}/agents"


def test_a_compressed_file_beside_a_folder_or_a_twin_of_its_name(lake, tmp_path):
    names = ["a.gz", "a/b.gz", "a/B.gz", "a/b.gz.gz"]
    files = {name: gzip.compress(profile(number)) for number, name in enumerate(names, 1)}
    assert lake.ingest(write(tmp_path / "in", files)).failures == []
    assert sorted(numbers(lake)) == [1, 2, 3, 4]


def test_a_link_to_nothing_fails_alone(lake, tmp_path):
    links = [(name, {"type": tarfile.LNKTYPE, "linkname": to}) for name, to in ("aa", "bc")]
    [failure] = lake.ingest(
        write(tmp_path / "in", {"t": tar([("a", profile(1)), *links])})
    ).failures
    assert (Path(failure.path).name, numbers(lake)) == ("b", [1])


def zipped_with(date=(2001, 1, 1, 0, 0, 0), extra=b""):
    info = zipfile.ZipInfo("a", date)
    info.extra = extra
    return zipped([(info, b"content")])


@pytest.mark.parametrize(
    "packed, seconds",
    [
        (tar([("a", {"mtime": WRITTEN})]), WRITTEN),
        (tar([("a", {"mtime": 0})]), None),
        (tar([("a.gz", gzip.compress(b"content", mtime=WRITTEN))]), WRITTEN),
        (gzip.compress(b"content", mtime=WRITTEN), WRITTEN),
        (gzip.compress(b"content", mtime=0), WRITTEN + 100),
        (gzip.compress(b"content", mtime=WRITTEN + 200), WRITTEN + 100),
        (zipped_with(extra=struct.pack("<HHBI", 0x5455, 5, 3, WRITTEN)), WRITTEN),
        (zipped_with(extra=struct.pack("<HHII", 0x5855, 8, 1, WRITTEN)), WRITTEN),
        (
            zipped_with(extra=struct.pack("<HH4xHHQ16x", 10, 32, 1, 24, 133444736010000000)),
            WRITTEN,
        ),
        (zipped_with(date=time.localtime(WRITTEN)[:6]), WRITTEN - 1),
        (zipped_with(date=(1980, 1, 1, 0, 0, 0)), None),
    ],
    ids=count(),
)
def test_content_keeps_the_time_at_which_it_was_written(tmp_path, packed, seconds):
    file = write(tmp_path, {"packed": packed}) / "packed"
    os.utime(file, (0, WRITTEN + 100))
    [member] = unpacked(file, tmp_path / "scratch")
    assert member.modified_ns == (seconds and seconds * 10**9)
    assert member.appeared_ns == file.stat().st_ctime_ns
