# shellcheck shell=bash
# Sourced by the other scripts: sets $root, and installs and builds on request.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# shellcheck disable=SC2034  # the scripts that source this use it
build_packages=(gcc g++ libc6-dev cmake ninja-build pkg-config tzdata libpcre2-dev zlib1g-dev libsqlite3-dev
    libyaml-dev libjansson-dev libexpat1-dev libarchive-dev libedit-dev libzstd-dev libisal-dev libsimdjson-dev)
# shellcheck disable=SC2034  # the scripts that source this use it
test_packages=(libcmocka-dev python3-pytest python3-pytest-xdist python3-yaml chromium cmark-gfm dpkg-dev file
    groff-base zsh)

# Installs those of the Debian packages that are missing. Elsewhere it lists them and goes on,
# since their equivalents may be there under other names.
need_packages() {
    if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
        echo "This is not Debian. If the next step fails, install the equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing ${missing[*]}" >&2
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || {
            echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
            exit 2
        }
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq </dev/null >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >&2
}

# [build_target=T] build FOLDER [CMAKE OPTIONS]: silent unless it fails, so that the program's output stands alone.
build() {
    local folder=$root/$1 generator=()
    shift
    if [ ! -f "$folder/CMakeCache.txt" ]; then
        echo "Building in $folder" >&2
        generator=(-G Ninja)
    fi
    mkdir -p "$folder"
    { cmake -S "$root" -B "$folder" "${generator[@]}" "$@" && cmake --build "$folder" --parallel --target "${build_target:-all}"; } </dev/null >"$folder/build.log" 2>&1 || {
        cat "$folder/build.log" >&2
        exit 2
    }
}
