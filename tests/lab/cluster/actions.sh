# shellcheck shell=bash
# What users and administrators do in a day. A plan names a job by its label, since it cannot know
# the id. An action leaves the id that it acted on in `target`, for the record.

declare -A JOB_ID

as_user() {
    local user=$1
    shift
    env -i -C "/home/$user" PATH=/usr/bin:/bin HOME="/home/$user" USER="$user" TZ=UTC \
        setpriv --reuid="$user" --regid="$user" --clear-groups "$@"
}

# submit LABEL USER SBATCH_ARGUMENT...
submit() {
    target=$(as_user "$2" sbatch --parsable "${@:3}") && JOB_ID[$1]=$target
}

# interact LABEL USER srun|salloc ARGUMENT...
interact() { as_user "${@:2}" </dev/null >/dev/null & }

# pick LABEL STATE NUMBER: gives the label to one of the jobs that are in that state now.
pick() {
    local jobs
    mapfile -t jobs < <(squeue -h -t "$2" -O JobID: -S i)
    ((${#jobs[@]})) || return
    target=${jobs[$3 % ${#jobs[@]}]}
    JOB_ID[$1]=$target
}

aim_at() {
    [ -n "${JOB_ID[$1]-}" ] && target=${JOB_ID[$1]}
}

# control LABEL requeue|hold|release|suspend|resume
control() { aim_at "$1" && scontrol "$2" "$target"; }

# cancel LABEL [SCANCEL_OPTION...]
cancel() { aim_at "$1" && scancel "${@:2}" "$target"; }

# update LABEL SETTING...
update() { aim_at "$1" && scontrol update "JobId=$target" "${@:2}"; }

# A job of two nodes keeps only that of its batch script. scontrol writes to the current folder.
shrink() {
    aim_at "$1" && [ "$(squeue -h -j "$target" -o '%T %D')" = 'RUNNING 2' ] &&
        env -C /tmp scontrol update "JobId=$target" "NodeList=$(squeue -h -j "$target" -o %B)"
}

drain_node() { scontrol update "NodeName=$1" State=DRAIN Reason="Xid 79"; }
down_node() { scontrol update "NodeName=$1" State=DOWN Reason="stuck"; }
resume_node() { scontrol update "NodeName=$1" State=RESUME; }

# reserve NODE SETTING...
reserve() { scontrol create reservation "Reservation=on-$1" "Nodes=$1" "${@:2}"; }

# Slurm keeps a reservation that has jobs, so those are cancelled first.
end_reservation() {
    scancel "--reservation=on-$1"
    until_ok 5 scontrol delete reservation "on-$1"
}

reconfigure() { scontrol reconfigure && until_ok 60 controller_is_up; }

# restart_controller SIGNAL SECONDS_AWAY
restart_controller() {
    stop_daemon slurmctld "$1"
    sleep "$2"
    # A day without its controller is worth nothing, so it ends here.
    start_controller || exit 1
}

# stop_slurmd NODE SIGNAL
stop_slurmd() { stop_daemon "slurmd-$1" "$2"; }

# As logrotate does it: the daemons reopen their logs on SIGUSR2.
rotate_logs() {
    local log pid_file
    for log in "$LOGS"/slurmctld.log "$LOGS"/slurmd-*.log; do mv "$log" "$log.1"; done
    for pid_file in /run/slurm/slurmctld.pid /run/slurm/slurmd-*.pid; do
        kill -USR2 "$(cat "$pid_file")"
    done
}

queue_is_empty() {
    local jobs
    jobs=$(squeue -h) && [ -z "$jobs" ]
}

no_job_is_alive() { ! pgrep -x hold-gpu; }

let_jobs_finish() {
    revive_controller
    until_ok 20 queue_is_empty 2>/dev/null || scancel --state=PENDING
    until_ok 30 queue_is_empty 2>/dev/null || printf '%s\n' user{1,2,3} | xargs -n 1 scancel --user
    until_ok 90 queue_is_empty
    until_ok 90 no_job_is_alive
}

# probe NODE SRUN_ARGUMENT...: asks an idle node for all its GPUs, which fails if one has leaked.
probe() { as_user user1 srun --immediate=10 "${@:2}" </dev/null; }
