#!/usr/bin/env bash
# The reference tools of tests/perf and benchmarks/bench_perf.py, from Debian.
set -euo pipefail

missing=()
for package in binutils gcc g++ clang-19 lld-19 llvm-19 llvm-22 linux-perf python3.11 python3.11-dbg; do
    status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
    [ "$status" = installed ] || missing+=("$package")
done
if [ ${#missing[@]} -gt 0 ]; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}"
fi
