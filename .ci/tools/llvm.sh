#!/usr/bin/env bash
# Debian's clang 19 and 22, with their profile runtimes and llvm-profdata.
set -euo pipefail
packages=({clang,llvm}-{19,22} libclang-rt-{19,22}-dev)
installed=$(dpkg-query --show --showformat='${db:Status-Status}\n' "${packages[@]}" 2>/dev/null || true)
[ "$(grep -cx installed <<<"$installed")" -ge "${#packages[@]}" ] && exit 0

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
"${as_root[@]}" apt-get update --quiet
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --quiet --no-install-recommends "${packages[@]}"
