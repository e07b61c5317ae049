"""Objects as inputs. Their keys are flat strings, which need not be paths."""

import gzip

import pytest

from arrowprof import Lake
from tests.ingest.test_archives import APPLE_DOUBLE, tar
from tests.remote.stand_in import BUCKET, DENIED, DROP
from tests.samples import numbers, profile, write
from tests.support import DATA, rows

ROOT = f"s3://{BUCKET}"
RAW_PROFILE = min((DATA / "llvm/runs").rglob("*.profraw")).read_bytes()
COUNTERS, AGENTS = "4242_counter_collection.csv", "4242_agent_info.csv"


def test_only_a_lake_is_passed_over(bucket, lake, tmp_path):
    Lake(f"{ROOT}/in/old.lake").ingest(write(tmp_path / "old", {"a": 9}))
    assert any("/history/" in key for key in bucket.objects)
    hidden = ["batches_large/z", "build-batches-1/z", "old.lake2/z", "batches/z"]
    bucket.put({"in/manifest.json": b"{}", "in/build-manifest.json": b"{}"})
    bucket.put({f"in/{key}": profile(number) for number, key in enumerate(hidden, 1)})
    summary = lake.ingest(f"{ROOT}/in")
    assert (sorted(numbers(lake)), summary.skipped.total()) == ([1, 2, 3, 4], 2)


def test_keys_that_no_folder_could_hold(bucket, lake):
    keys = ["a//x", "a/x", "a/X", "a/./x", "b/../a/x", "run", "run/y", "/lead", "l" * 300]
    keys += ["/".join(["deep" * 20] * 12), "a/x?versionId=1", "new\nline", "z.gz", "z/y.gz"]
    for number, key in enumerate(keys, 1):
        pack = gzip.compress if key.endswith(".gz") else bytes
        bucket.put({key: pack(profile(number)), f"{key}/": b""})
    assert lake.ingest(ROOT).failures == []
    query = """SELECT path FROM sources JOIN iree_dispatch_groups USING (source_id)
               ORDER BY min_ticks"""
    assert rows(lake, query) == [(f"{ROOT}/{key}",) for key in keys]
    assert lake.ingest(f"{ROOT}/run").unchanged == 2
    assert lake.ingest(f"{ROOT}/run/").unchanged == 1


def test_an_archive_beside_a_prefix_of_its_name_and_what_macos_adds(bucket, lake):
    members = [("same", profile(1)), ("other", profile(2)), ("._a.profraw", APPLE_DOUBLE)]
    bucket.put({"a.tar": tar(members), "a.tar/more": profile(3), "._b.profraw": APPLE_DOUBLE})
    bucket.put({"a.tar/same": profile(1), "a.tar/other": profile(4)})
    summary = lake.ingest(ROOT)
    assert (summary.failures, summary.skipped.total()) == ([], 2)
    assert sorted(numbers(lake)) == [1, 2, 3, 4]


def test_sidecars_and_passes_are_found_under_odd_keys(bucket, lake):
    files = {name: (DATA / "rocprof" / name).read_bytes() for name in (COUNTERS, AGENTS)}
    bucket.put({f"a//../pmc_1/{name}": content for name, content in files.items()})
    bucket.put({"a/plain.profraw": RAW_PROFILE, "a": b"a file where a folder would be"})
    assert lake.ingest(ROOT).failures == []
    assert rows(lake, "SELECT collection FROM sources ORDER BY path") == [
        (f"s3:/{BUCKET}/a/()/(..)/PID",),
        (f"s3:/{BUCKET}/a/plain.profraw",),
    ]
    assert len(lake.table("rocprof_agents")) > 0


def test_a_sidecar_that_cannot_be_fetched_is_not_taken_for_absent(bucket, lake):
    bucket.put({name: (DATA / "rocprof" / name).read_bytes() for name in (COUNTERS, AGENTS)})
    bucket.on("GET", AGENTS, DROP)
    [failure] = lake.ingest(f"{ROOT}/{COUNTERS}").failures
    assert (failure.code, len(lake.table("sources"))) == ("unreadable", 0)


def test_named_objects_need_no_listing(bucket, lake):
    bucket.put({"in/a": profile(1), "in/b.gz": gzip.compress(profile(2))})
    bucket.on("LIST", "", DENIED)
    assert lake.ingest(f"{ROOT}/in/a", f"{ROOT}/in/b.gz").failures == []
    assert numbers(lake) == [1, 2]
    [failure] = lake.ingest(f"{ROOT}/in").failures
    assert "s3:ListBucket" in failure.message


def test_an_object_that_is_replaced_meanwhile_fails_alone(bucket, lake):
    bucket.put({"a": profile(1), "b": profile(2)})
    bucket.on("GET", "a", lambda: bucket.put({"a": profile(3)}), times=1)
    assert [failure.code for failure in lake.ingest(ROOT).failures] == ["changed"]
    lake.ingest(ROOT)
    assert numbers(lake) == [2, 3]


def test_an_identical_profile_is_another_run_only_if_it_was_written_anew(bucket, lake):
    bucket.put({"a.profraw": RAW_PROFILE})
    bucket.objects["a.profraw"].written -= 3600
    assert lake.ingest(ROOT, labels="commit=1").added == {"llvm": 1}
    assert lake.ingest(ROOT, labels="commit=2").unchanged == 1
    bucket.put({"a.profraw": RAW_PROFILE})
    assert lake.ingest(ROOT, labels="commit=2").added == {"llvm": 1}


@pytest.mark.parametrize("url", ["s3://", f"{ROOT}/a**", f"{ROOT}/caf\udce9", "s3://no bucket/a"])
def test_a_url_that_is_none_gets_a_message(bucket, lake, url):
    [failure] = lake.ingest(url).failures
    assert failure.code in ("not_found", "unreadable")
