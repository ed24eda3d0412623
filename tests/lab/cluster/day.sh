#!/bin/bash
# The first process of a cluster: it starts the daemons, takes the planned steps, and keeps the logs.
# shellcheck source-path=SCRIPTDIR
set -u
trap 'exit 130' INT TERM
cd "$(dirname "$0")" || exit
. ./daemons.sh
. ./actions.sh
. ./collect.sh
cd /

# step NUMBER SECOND ACTION [ARGUMENT...]: waits for that second of the day, acts, and records it.
# Slurm may refuse an action, as it would a person's, and the day goes on.
step() {
    local number=$1 due=$((dawn + $2)) began status
    shift 2
    ((SECONDS >= due)) || sleep $((due - SECONDS))
    revive_controller
    began=$(now_ms)
    target=-
    echo "step $number: $*"
    "$@"
    status=$?
    printf '%s\t' "$number" "$began" "$(now_ms)" "$status" "$target" >>"$RECORD/steps.tsv"
    echo "$*" >>"$RECORD/steps.tsv"
}

# This gives NODES, POLL_SECONDS, add_qos and take_steps.
# shellcheck source=/dev/null
. /opt/day/input/steps.sh

prepare_record
boot || exit 1
start_polls
dawn=$SECONDS
take_steps
let_jobs_finish
# The last ends have yet to reach the database and the polls.
sleep 6
collect
