# shellcheck shell=bash
# Sourced after setup.sh. Builds the self-contained x86-64 program, with conda-forge's GCC 8.5 and
# glibc 2.28, and Debian's static libraries. packaging/portable.cmake says how they fit together.

# shellcheck disable=SC2154  # setup.sh sets it
portable=$root/build-portable
toolchain=$portable/toolchain
# Each library that is linked in, and the Debian package that has it.
declare -A static_libraries=([archive]=libarchive-dev [bsd]=libbsd-dev [bz2]=libbz2-dev [edit]=libedit-dev
    [expat]=libexpat1-dev [jansson]=libjansson-dev [lzma]=liblzma-dev [md]=libmd-dev [nettle]=nettle-dev
    [pcre2-8]=libpcre2-dev [sqlite3]=libsqlite3-dev [tinfo]=libncurses-dev [yaml]=libyaml-dev [z]=zlib1g-dev
    [zstd]=libzstd-dev)

need_toolchain() {
    [ ! -d "$toolchain" ] || return 0
    command -v micromamba >/dev/null ||
        stop "The self-contained program is built with conda-forge's GCC 8.5 and glibc 2.28." \
            "Install micromamba, put it on PATH, and run this again."
    echo "Installing GCC 8.5 and glibc 2.28 in $toolchain" >&2
    micromamba create -q -y -p "$toolchain" -c conda-forge gxx_impl_linux-64=8.5 sysroot_linux-64=2.28 >&2 || {
        rm -rf "$toolchain"
        exit 2
    }
    # This file would write the toolchain's own folder into each program's search path.
    rm "$toolchain"/lib/gcc/*/*/specs
}

# Debian has no static simdjson, so it is compiled from the source of the header that is installed.
# apt keeps its lists in a scratch folder, and the system's stay as they are.
need_static_simdjson() (
    version=$(dpkg-query -W -f '${source:Version}' libsimdjson-dev)
    folder=$portable/simdjson-$version
    if [ ! -f "$folder/libsimdjson.a" ]; then
        echo "Building simdjson $version" >&2
        rm -rf "$folder"
        mkdir -p "$folder/lists/partial"
        cd "$folder" || exit
        # shellcheck disable=SC2016
        apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
            'Identifier: Packages' 'Component: main' | grep -F " $(. /etc/os-release && echo "$VERSION_CODENAME") " | sort -u >sources.list
        apt=(apt-get -qq -o Dir::Etc::SourceList="$folder/sources.list" -o Dir::Etc::SourceParts=-
            -o Dir::State::Lists="$folder/lists" -o Dir::Cache="$folder" -o APT::Sandbox::User="$(id -un)")
        "${apt[@]}" update >&2
        "${apt[@]}" source "simdjson=$version" >/dev/null
        read -ra flags <<<"$(pkg-config --cflags simdjson)"
        "$toolchain"/bin/x86_64-conda-linux-gnu-g++ -std=c++17 -O2 -DNDEBUG "${flags[@]}" -c simdjson-*/singleheader/simdjson.cpp
        ar rcs libsimdjson.a simdjson.o
    fi
    ln -sf "$folder/libsimdjson.a" "$portable/libraries/"
)

# build_portable NAME [CMAKE OPTIONS]: as `build`, in build-portable/NAME.
build_portable() {
    local name=$1 library
    shift
    if ! is_debian || [ "$(uname -m)" != x86_64 ]; then
        stop "The self-contained program is built on Debian, on x86-64."
    fi
    # shellcheck disable=SC2154  # setup.sh sets it
    need_packages "${build_packages[@]}" "${static_libraries[@]}" dpkg-dev rpm
    need_toolchain
    mkdir -p "$portable/libraries"
    for library in "${!static_libraries[@]}"; do
        ln -sf "/usr/lib/x86_64-linux-gnu/lib$library.a" "$portable/libraries/"
    done
    need_static_simdjson
    printf '/usr/share/doc/%s/copyright\n' "${static_libraries[@]}" libsimdjson-dev | sort |
        xargs tail -n +1 >"$portable/third-party-licences.txt"
    build "build-portable/$name" -DCMAKE_TOOLCHAIN_FILE="$root/packaging/portable.cmake" "$@"
}
