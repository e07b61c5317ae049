"""From a program that clang builds here, through the lake, and back into that clang."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.formats.llvm.reference import llvm_merge
from tests.support import run, tool

SOURCE = Path(__file__).with_name("dispatch.c")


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
    command = [clang, "-O2", *use, *strict, "-S", "-emit-llvm", SOURCE, "-o", "-"]
    built = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "warning" not in built.stderr
    if generate == "-fprofile-generate":
        assert "Promote indirect call to common with count 117900 out of 131000" in built.stderr
    else:  # From a front-end profile, clang notes the targets and leaves promotion to LTO.
        assert '"function_entry_count", i64 13100}' in built.stdout
        assert re.search(r'"VP", i32 0, i64 131000, i64 -?\d+, i64 117900,', built.stdout)

    profdata = tool(f"llvm-profdata-{version}")
    run(profdata, "merge", *runs, "-o", theirs)
    assert llvm_merge(ours, version=version) == llvm_merge(theirs, version=version)
    summaries = [run(profdata, "show", "--detailed-summary", file) for file in (ours, theirs)]
    assert summaries[0] == summaries[1]
