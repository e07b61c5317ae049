"""What is passed around has no absolute path."""

import gzip

import pytest

from arrowprof import Lake
from arrowprof.analysis.redaction import without_folders
from tests.formats.rocprof.writer import dispatch, write_csv
from tests.samples import DAMAGED, write
from tests.support import cli


@pytest.mark.parametrize(
    "shortened",
    [
        {"/home/ann/main/a": "main/a", "/home/ann/fix/a": "fix/a", "/home/ann/fix/b": "b"},
        {"/a/x": "a/x", "/b/a/x": "b/a/x"},
        {"'/home/ann/app' (see /home/ann/log): no": "'app' (see log): no"},
        {"/src/a/util.c;f": "a/util.c;f", "/src/b/util.c;f": "b/util.c;f"},
        {"(lambda at /home/ann/a.cc:1:2)": "(lambda at a.cc:1:2)"},
        {"JS:*fib file:///home/ann/hot.mjs:2:13": "JS:*fib hot.mjs:2:13"},
        {"s3://bucket/ci/a.csv": "a.csv"},
    ],
)
def test_paths_keep_what_tells_them_apart(shortened):
    assert without_folders(shortened) == shortened


def test_other_slashes_are_left():
    assert not without_folders(["operator/(a/b)", "a / b/c", "ci/a/b", "https://a/b", "</b></i>"])


def test_pages_comments_and_exports_have_no_folder_of_the_user(tmp_path):
    lake, home = Lake(tmp_path / "test.lake"), tmp_path / "secret (1), ann's" / "secret too"
    for side, dispatches in (("old", 1), ("new", 3)):
        launches = (dispatch(id + 1, "/secret/src/a.c;f", WAVES=1) for id in range(dispatches))
        write_csv(home / side, *launches)
    write(home, {"new/bad.ireeprof": DAMAGED})
    lake.ingest(home, layout="{c}/*", jobs=1)
    sides = ("--base", "c=old", "--head", "c=new")

    def written(name, *command):
        cli(lake, *command, "-o", tmp_path / name)
        content = (tmp_path / name).read_bytes()
        return gzip.decompress(content) if name.endswith(".gz") else content

    page, comment = written("page.html", "html", *sides), written("comment.md", "diff", *sides)
    exports = written("a.gz", "export", "pprof"), written("trace", "export", "perfetto")
    for content in (page, comment, *exports):
        assert b"a.c;f" in content
        assert b"secret" not in content
        assert tmp_path.name.encode() not in content
    assert b">old/7_counter_collection.csv<" in page
    assert b">new/7_counter_collection.csv<" in page
    assert b"1 input: bad.ireeprof (failed)" in comment


def test_a_comment_on_two_folders_has_only_their_names(tmp_path):
    sides = [tmp_path / "secret home" / "ci" / side for side in ("old", "new")]
    for side, dispatches in zip(sides, (1, 3), strict=True):
        write_csv(side, *(dispatch(id + 1, "k\x1b[2J", WAVES=1) for id in range(dispatches)))
    comment = cli(Lake(tmp_path / "unused"), "diff", *sides, "--format=markdown", "-j1").stdout
    assert "Base: `old (1 run)`. Head: `new (1 run)`." in comment
    assert r"`k\x1b[2J`" in comment
