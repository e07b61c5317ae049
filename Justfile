# `./run RECIPE` sets up .venv and runs these.
set positional-arguments

export PATH := justfile_directory() / ".venv/bin:" + env("PATH")

# List the recipes.
default:
    @just --list

# Ingest the captures in data/ and ask a few questions.
demo:
    arrowprof ingest data --lake demo.lake
    arrowprof report iree-host-dispatch --lake demo.lake
    arrowprof report iree-dispatch --lake demo.lake --filter '*matmul*'

# Run the tests; arguments go to pytest.
test *arguments:
    @python -m compileall -q arrowprof  # Many tests start it, and the environment may forbid caching.
    pytest --numprocesses auto --maxprocesses 8 --dist loadfile "$@"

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

# Write docs/schema from the declarations.
schema:
    python docs/write_schema.py
