# `./run RECIPE` sets up .venv and runs these.
set positional-arguments

export PATH := justfile_directory() / ".venv/bin:" + env("PATH")

# Without cached bytecode, each of the many processes that tests start takes seconds longer.
unexport PYTHONDONTWRITEBYTECODE

in_parallel := "--numprocesses auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder"

# List the recipes.
default:
    @just --list

# Ingest the profiles in data/, and ask each format a question.
demo $ARROWPROF_LAKE="demo.lake":
    arrowprof ingest data --binary data/perf/bin --layout '{kind}/**'
    arrowprof report iree-dispatch --filter '*matmul*_f32'
    arrowprof report call-targets --filter 'measure*'
    arrowprof sql 'SELECT event, function, samples FROM perf_hot_functions LIMIT 5'
    arrowprof derive L2HitPercent --definitions data/rocprof/definitions.yaml --select kind=rocprof --save -o /dev/null
    arrowprof sql 'SELECT dispatch_id, left(kernel, 60) AS kernel, metric, value FROM derived_metrics LIMIT 4'
    arrowprof report eu-stall-summary --limit 1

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

# Add what has become public to tests/surface.txt.
promise:
    python -m tests.surface
