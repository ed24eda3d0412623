# shellcheck shell=bash
# Starts and stops the cluster's daemons.

LOGS=/var/log/slurm

# until_ok SECONDS COMMAND...
until_ok() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@" &>/dev/null; do
        if ((SECONDS >= deadline)); then
            echo "gave up waiting for: $*" >&2
            return 1
        fi
        sleep 0.5
    done
}

stop_daemon() {
    local pid
    pid=$(cat "/run/slurm/$1.pid") && kill "-$2" "$pid" && until_ok 60 test ! -e "/proc/$pid/exe"
}

controller_is_up() { scontrol ping | grep -q UP; }
all_nodes_are_idle() { [ "$(sinfo -h -o %T | sort -u)" = idle ]; }

# -i lets it start without a state file that it has not yet had the time to write.
start_controller() { slurmctld -i && until_ok 90 controller_is_up; }

# slurmctld can crash by itself, as it sometimes does when a job shrinks.
revive_controller() { pgrep -x slurmctld >/dev/null || start_controller || exit 1; }

# Each slurmd gets its node's name for a host name.
start_slurmd() {
    # shellcheck disable=SC2016  # the inner shell expands $1
    unshare --uts sh -c 'hostname "$1" && exec slurmd -N "$1"' sh "$1"
}

start_munge() {
    install -d -o munge -g munge /run/munge /var/log/munge /etc/munge /var/lib/munge
    head -c 1024 /dev/urandom >/etc/munge/munge.key
    chown munge: /etc/munge/munge.key
    chmod 400 /etc/munge/munge.key
    setpriv --reuid=munge --regid=munge --clear-groups munged
}

start_database() {
    local options=(--no-defaults --user=mysql --datadir=/var/lib/mysql --tmpdir=/run/mysqld
        --innodb-buffer-pool-size=64M --innodb-log-file-size=32M --innodb-use-native-aio=0
        --loose-innodb-snapshot-isolation=OFF)
    install -d -o mysql -g mysql /run/mysqld /var/lib/mysql
    mariadb-install-db "${options[@]}" --skip-test-db >/var/log/database.log 2>&1
    mariadbd "${options[@]}" --socket=/run/mysqld/mysqld.sock --bind-address=127.0.0.1 \
        >>/var/log/database.log 2>&1 &
    until_ok 120 mariadb -e 'select 1' &&
        mariadb -e "create database slurm_acct_db;
            grant all on slurm_acct_db.* to slurm@localhost identified by 'lab'"
}

start_accounting() {
    install -m 600 -o slurm /opt/lab/slurmdbd.conf /etc/slurm/
    slurmdbd && until_ok 120 sacctmgr -n list cluster &&
        sacctmgr -Q -i add cluster lab &&
        sacctmgr -Q -i add account research &&
        sacctmgr -Q -i add user user1,user2,user3 account=research &&
        add_qos
}

boot() {
    local node
    install -m 755 /opt/day/input/etc/* /etc/slurm/
    install -d -o slurm -g slurm "$LOGS" /var/spool/slurm /var/spool/slurm/ctld /run/slurm
    start_munge && start_database && start_accounting && start_controller || return
    for node in $NODES; do
        mkdir "/var/spool/slurm/d-$node"
        start_slurmd "$node"
    done
    until_ok 90 all_nodes_are_idle
}
