#!/bin/bash
# usage: enter.sh ROOT DAY
# Runs the day that is planned in DAY on the Slurm of ROOT. The cluster has its own network, host
# name, mounts, IPC and process ids, so it sees only loopback, leaves ROOT as it was, and ends
# with this script.
set -euo pipefail
root=$1 day=$2
here=$(cd "$(dirname "$0")" && pwd)

if [ $$ != 1 ]; then
    exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C HOME=/root TZ=UTC \
        setpriv --pdeathsig KILL unshare --net --uts --mount --ipc --pid --fork --kill-child "$0" "$@"
fi

make_network() {
    ip link set lo up
    # getaddrinfo with AI_ADDRCONFIG does not count 127.0.0.1 as an address.
    ip addr add 127.0.1.1/8 dev lo
    hostname head
}

make_folders() {
    local folder
    mount --bind "$root" "$root"
    mount -t proc proc "$root/proc"
    for folder in dev etc/munge etc/slurm home opt run srv sys tmp var/lib/munge var/lib/mysql var/log var/spool; do
        mount -t tmpfs -o mode=755 none "$root/$folder"
    done
    chmod 1777 "$root/tmp"
    mkdir -p "$root/sys/fs/cgroup" "$root/opt/day"
    cp -r "$here" "$root/opt/lab"
    chmod -R a+rX "$root/opt/lab"
    mount --bind "$day" "$root/opt/day"
}

# Slurm only needs a GPU's device file to exist, so each is another /dev/null.
make_devices() {
    local index
    cd "$root/dev"
    mknod -m 666 null c 1 3
    mknod -m 666 zero c 1 5
    mknod -m 666 random c 1 8
    mknod -m 666 urandom c 1 9
    for index in {0..7}; do mknod -m 666 "nvidia$index" c 1 3; done
    ln -s /proc/self/fd fd
    ln -s fd/0 stdin
    ln -s fd/1 stdout
    ln -s fd/2 stderr
    mkdir -m 1777 shm
}

make_names() {
    local number file
    mkdir "$root/opt/etc"
    cd "$root/opt/etc"
    cp "$root/etc/passwd" "$root/etc/group" .
    printf '127.0.0.1 localhost\n127.0.1.1 head\n' >hosts
    printf 'passwd: files\ngroup: files\nhosts: files\n' >nsswitch.conf
    for number in 1 2 3 4; do echo "127.0.1.1$number gpu0$number" >>hosts; done
    for number in 1 2 3; do
        echo "user$number:x:200$number:200$number::/home/user$number:/bin/bash" >>passwd
        echo "user$number:x:200$number:" >>group
        install -d -o "200$number" -g "200$number" "$root/home/user$number"
    done
    for file in *; do mount --bind "$file" "$root/etc/$file"; done
}

umask 022
make_network
make_folders
make_devices
make_names
exec chroot "$root" /opt/lab/day.sh
