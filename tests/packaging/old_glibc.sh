#!/usr/bin/env bash
# usage: old_glibc.sh RPM SYSROOT
# Unpacks the package in a root that has nothing else but the glibc of SYSROOT, and uses it there.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
package=$(realpath "$1")
sysroot=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed at line $LINENO" >&2' ERR
cd "$scratch"

# rpm lists each library and symbol version that the files need. RHEL 8 must have them all.
glibc='(lib(c|m|dl|pthread)|ld-linux-x86-64)\.so\.[0-9]+\((GLIBC_2\.([0-9]|1[0-9]|2[0-8])(\.[0-9]+)?)?\)\(64bit\)'
if rpm -qp --requires "$package" | grep -vE "^($glibc|rpmlib\(.*|rtld\(GNU_HASH\)|tzdata|/usr/bin/pkg-config|/bin/sh)$"; then
    echo "The package needs the above, beyond glibc 2.28." >&2
    exit 1
fi

rpm2cpio "$package" | cpio --quiet -id
[[ $(readelf --dynamic usr/bin/leasetrace usr/lib64/libleasetrace.so) != *PATH* ]]
[ -s usr/share/doc/leasetrace/third-party-licences.txt ]
cp -a "$sysroot/lib64" .
cp -a "$sysroot/usr/lib64/gconv" usr/lib64
cp -r "$root/corpus/slurm/double-grestypes/logs" .
iconv -t UTF-16 "$root/corpus/manager/three-bugs/logs/manager.log" | gzip >manager.log.gz

# inside STATUS ARGUMENT...
inside() {
    local wanted=$1 status=0
    shift
    unshare --map-root-user --root="$scratch" /usr/bin/leasetrace "$@" >answer 2>complaints || status=$?
    [ "$status" = "$wanted" ] || { cat complaints >&2 && false; }
}

inside 1 check logs --db case.db
grep -q '^faulty: 3 proven' answer
inside 1 check manager.log.gz
grep -q '^faulty: 78 proven' answer
inside 0 replay case.db
grep -q '^pass' answer
inside 0 report -o incident.html logs
grep -q 'A GPU was given to two jobs at once' incident.html
echo "check, replay and report ran with only $(basename lib64/libc-2.*.so)"
