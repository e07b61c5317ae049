#!/bin/bash
# Makes the captures beside this script. Needs IREE's tools, perf and clang.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$here"/{iree,perf}/{base,again,slow}
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"
release=$(uname -r)

iree-compile "$here/layers.mlir" -o layers.vmfb --iree-hal-target-device=local \
  --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=generic
"${CC:-clang}" -O1 -Wl,--build-id "$here/stages.c" -o stages
cp stages "$here/perf/"

# The sets take turns, so that a drift in the machine's speed reaches all alike.
for run in 1 2 3 4 5; do
  for set in base again slow; do
    work=$([ $set = slow ] && echo 3 || echo 1)
    iree-benchmark-module --module=layers.vmfb --function=main --device=local-sync \
      --input=256x64xf32=1 --input=64x64xf32=2 --input=$((128 * work))x256xf32=3 \
      --input=256x128xf32=1 --benchmark_min_time=20x \
      --device_profiling_mode=host-execution,executable-metadata \
      --device_profiling_output="$here/iree/$set/$run.ireeprof" >/dev/null
    perf record -q -e cpu-clock:u -F 1000 --no-bpf-event --buildid-mmap -o run.data ./stages "$work"
    LC_ALL=C sed "s/$release/${release//?/x}/" run.data >"$here/perf/$set/$run.perf.data"
  done
done
