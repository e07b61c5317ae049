#!/usr/bin/env bash
# For tests/viewers: Chromium to draw the page, Go for its pprof, and Node to run Perfetto's
# trace processor.
set -euo pipefail
declare -A package_of=([chromium]=chromium [go]=golang-go [node]=nodejs)
missing=()
for program in "${!package_of[@]}"; do
    command -v "$program" >/dev/null || missing+=("${package_of[$program]}")
done
[ ${#missing[@]} -gt 0 ] || exit 0

sudo=$([ "$(id -u)" = 0 ] || echo sudo)
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
