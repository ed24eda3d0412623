#!/usr/bin/env bash
# usage: install.sh BUILD COMPILER [SANITIZERS]
# Installs the library in a scratch folder, and builds the manual's example against only that.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT

cmake --install "$1" --component library --prefix "$prefix" >/dev/null
library=$(find "$prefix" -name libleasetrace.so)
export PKG_CONFIG_PATH=${library%/*}/pkgconfig LD_LIBRARY_PATH=${library%/*}

diff <(grep -o 'leasetrace_[a-z_]*(' "$root/core/api/leasetrace.h" | tr -d '(' | sort -u) \
    <(nm -D --defined-only "$library" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort)
if readelf -d "$library" | grep -E 'NEEDED.*(jansson|pcre|expat|archive|sqlite|libz)'; then
    exit 1
fi

fence='```'
sed -n "/^${fence}c$/,/^$fence$/{/^$fence/!p}" "$root/docs/library.md" >"$prefix/example.c"
read -ra flags <<<"$(pkg-config --cflags --libs leasetrace)"
"$2" -std=c99 -Wall -Wextra -pedantic -Werror ${3:+"-fsanitize=$3"} -o "$prefix/example" \
    "$prefix/example.c" "${flags[@]}"
diff <("$prefix/example") <(printf '%s\n' "assign train gpu-1" "lease train gpu-1")
