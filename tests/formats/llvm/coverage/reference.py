"""Tracefiles, ours and llvm-cov's, by source file."""

from tests.support import run, tool


def by_file(tracefile):
    records = (record.split() for record in tracefile.split("end_of_record\n")[:-1])
    return {record[0].removeprefix("SF:"): record[1:] for record in records}


def our_lcov(lake, folder, **options):
    lake.export("lcov", folder / "ours.info", **options)
    return by_file((folder / "ours.info").read_text())


def llvm_cov_lcov(folder, binaries, profiles):
    merged = folder / "theirs.profdata"
    run(tool("llvm-profdata-22"), "merge", *profiles, "-o", merged)
    objects = (f"-object={binary}" for binary in binaries)
    command = (tool("llvm-cov-22"), "export", "-format=lcov", f"-instr-profile={merged}")
    return by_file(run(*command, *objects))
