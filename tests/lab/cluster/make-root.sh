#!/bin/bash
# usage: make-root.sh ROOT SUITE
# Builds a Debian root file system with that suite's Slurm, unless ROOT has one already.
set -euo pipefail
root=$1 suite=$2
[ ! -e "$root/.ready" ] || exit 0

# The mirror is apt's own. Where apt names none, debootstrap falls back on its default.
# shellcheck disable=SC2016  # apt expands these fields
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | sed -n 1p) || true

# An older debootstrap does not know a newer suite by name, but all of them use sid's script.
[ -e "$root/.bootstrapped" ] || {
    debootstrap --variant=minbase --include=procps,hostname,tzdata \
        "$suite" "$root" "$mirror" /usr/share/debootstrap/scripts/sid
    touch "$root/.bootstrapped"
}

# This keeps the packages from starting their services.
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod 755 "$root/usr/sbin/policy-rc.d"

# shellcheck disable=SC2016  # the inner shell expands $1
unshare --mount sh -ec '
    mount -t proc proc "$1/proc"
    mount --rbind /dev "$1/dev"
    DEBIAN_FRONTEND=noninteractive chroot "$1" apt-get install -y --no-install-recommends \
        slurmctld slurmd slurm-client slurmdbd slurm-wlm-plugins munge mariadb-server' sh "$root"

# A day mounts over both.
mkdir -p "$root/var/lib/mysql"
touch "$root/etc/hosts" "$root/.ready"
