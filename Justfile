# `./run RECIPE` sets up .venv and runs these.
set positional-arguments

export PATH := justfile_directory() / ".venv/bin:" + env("PATH")

# Without cached bytecode, each of the many processes that tests start takes seconds longer.
unexport PYTHONDONTWRITEBYTECODE

in_parallel := "--numprocesses auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder"
captures := "tests/analysis/captures/iree"

# List the recipes.
default:
    @just --list

# Find what costs most in a small model, and what a change to it made slower.
demo $ARROWPROF_LAKE="demo.lake":
    @printf '\n1. Ingest five runs of a model on main, and five on a branch.\n\n'
    arrowprof ingest {{ captures }}/base --label branch=main
    arrowprof ingest {{ captures }}/slow --label branch=wider
    @printf '\n2. What costs most on main?\n\n'
    arrowprof top --select branch=main
    @printf '\n3. What did the branch make slower, and why?\n\n'
    arrowprof diff --base branch=main --head branch=wider
    @printf '\n4. All of that on one page, with the timeline.\n\n'
    arrowprof html --base branch=main --head branch=wider -o "$ARROWPROF_LAKE.html"
    @printf '\nFiles need no lake. Try: .venv/bin/arrowprof top data/perf\n'

# Run the tests; arguments go to pytest.
test *arguments:
    pytest {{ in_parallel }} "$@"

# Run the tests on the oldest dependencies that pyproject.toml allows; needs the reference extra.
test-oldest *arguments:
    uv venv --clear --quiet --python python .venv/oldest
    uv pip install --quiet --python .venv/oldest --resolution lowest-direct --editable '.[dask,dev,reference,s3]'
    .venv/oldest/bin/pytest {{ in_parallel }} "$@"

# Check style and types.
lint:
    ruff check
    ruff format --check
    mypy

# Run the benchmarks beside their peers; see docs/benchmarks.md.
bench *arguments:
    python -m benchmarks "$@"

# Fuzz the parsers, three minutes each; needs the fuzz extra.
fuzz *arguments:
    python -m tests.fuzz "$@"

# Kill the writing commands so many times, and check the lake after each.
kills count="1000" seed="":
    python -m tests.faults.kills "$@"

# Keep a lake of a new format version, for every later release to open.
keep-lake:
    python -m tests.lake.released.keep

# Write docs/schema and docs/diagnostics.md from the declarations.
reference:
    python docs/write_reference.py

# Run the manual's examples, and write what they print into its pages.
examples *pages:
    python -m tests.manual "$@"

# Add what has become public to tests/surface.txt.
promise:
    python -m tests.surface
