"""Write many small profiles of all five formats, as CI might leave them.

    python make_mixed.py FOLDER --files N [--first K]

Each is a sample from data/, made unique in bytes that mean nothing. They lie 500 to a folder.
"""

import argparse
import shutil
from pathlib import Path

DATA = Path(__file__).parents[2] / "data"
FILES_PER_FOLDER = 500
AGENTS = DATA / "rocprof" / "4242_agent_info.csv"


def stamped(offset):
    return lambda content, n: content[:offset] + n.to_bytes(4, "little") + content[offset + 4 :]


def with_blank_lines(content, n):
    """Always as many, or one file would be the start of another."""
    return content + b"".join(b"\r\n" if bit == "1" else b"\n" for bit in f"{n:024b}")


def of_process(content, n):
    return content.replace(b",4242,", b",%d," % (10_000 + n))


KINDS = (
    # The padding of the first record's header.
    ("iree/mlp_vulkan.ireeprof", "{}.ireeprof", stamped(24 + 76)),
    # Runs of one program may be the same to the byte.
    ("llvm/versions/cpp22-vtables.profraw", "{}.profraw", lambda content, n: content),
    # The offset of a section that perf no longer writes.
    ("perf/threads.perf.data", "{}.perf.data", stamped(56)),
    ("rocprof/4242_counter_collection.csv", "{}_counter_collection.csv", of_process),
    ("eu_stall/synthetic-xe-hpc-dialect-b.csv", "{}.metrics.csv", with_blank_lines),
)


def main():
    parser = argparse.ArgumentParser(description="Write many small mixed profiles.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="number of the first file")
    args = parser.parse_args()
    contents = {sample: (DATA / sample).read_bytes() for sample, _, _ in KINDS}
    for n in range(args.first, args.first + args.files):
        sample, name, vary = KINDS[n % len(KINDS)]
        folder = args.folder / f"job{n // FILES_PER_FOLDER:04}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name.format(n)).write_bytes(vary(contents[sample], n))
        if sample.startswith("rocprof"):
            shutil.copyfile(AGENTS, folder / f"{n}_agent_info.csv")


if __name__ == "__main__":
    main()
