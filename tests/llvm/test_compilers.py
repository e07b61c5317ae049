"""From a program that clang builds here, through the lake, and back into that clang."""

import os
import subprocess

import pytest

from tests.llvm.reference import llvm_merge
from tests.support import DATA, run, tool

SOURCE = DATA / "llvm/calls.c"


@pytest.mark.parametrize("version", [19, 22])
@pytest.mark.parametrize(
    "generate",
    ["-fprofile-generate", "-fprofile-instr-generate -mllvm -enable-value-profiling"],
    ids=["ir", "front-end"],
)
def test_clang_takes_the_export_and_promotes_the_hot_call(lake, tmp_path, version, generate):
    clang, program = tool(f"clang-{version}"), tmp_path / "program"
    run(clang, "-O2", *generate.split(), SOURCE, "-o", program)
    for turns in (1000, 20_000, 20_000, 90_000):
        run(program, turns, env=os.environ | {"LLVM_PROFILE_FILE": f"{tmp_path}/%p.profraw"})
    runs, ours, theirs = list(tmp_path.glob("*.profraw")), tmp_path / "ours", tmp_path / "theirs"

    lake.ingest(runs)
    lake.export("profdata", ours)

    use = (f"-fprofile-use={ours}", *generate.split()[1:], "-Rpass=pgo-icall-prom")
    strict = ("-Wprofile-instr-missing", "-mllvm", "-pgo-warn-missing-function")
    command = [clang, "-O2", *use, *strict, "-c", SOURCE, "-o", os.devnull]
    remarks = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "warning" not in remarks
    assert "Promote indirect call to inc with count 37430 out of 131000" in remarks

    profdata = tool(f"llvm-profdata-{version}")
    run(profdata, "merge", *runs, "-o", theirs)
    assert llvm_merge(ours, version=version) == llvm_merge(theirs, version=version)
    summaries = [run(profdata, "show", "--detailed-summary", file) for file in (ours, theirs)]
    assert summaries[0] == summaries[1]
