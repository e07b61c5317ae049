#!/usr/bin/env bash
# The S3 server that tests/remote starts: conda-forge's seaweedfs.
set -euo pipefail
prefix="${XDG_CACHE_HOME:-$HOME/.cache}/arrowprof-tools/seaweedfs"
[ -x "$prefix/bin/weed" ] || micromamba create --yes --quiet --prefix "$prefix" -c conda-forge seaweedfs
ln -sf "$prefix/bin/weed" .venv/bin/weed
