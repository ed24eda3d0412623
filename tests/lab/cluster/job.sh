#!/bin/bash
# usage: job.sh LAYOUT LABEL SECONDS EXIT_STATUS LINGER
# The batch script of every job. LAYOUT says how it starts its programs.
layout=$1 label=$2
shift 2
hold=/opt/lab/hold-gpu

# A step may see fewer GPUs than its job has, or fail to start, so the job's own are recorded first.
[ "$layout" = script ] || $hold "$label" 0 0 0

case $layout in
script)
    exec $hold "$label" "$@"
    ;;
one-step)
    srun --ntasks-per-node=1 $hold "$label" "$@"
    ;;
step-per-node)
    # A step dies with any of its nodes, so a job that is to shrink needs one on each.
    for node in $(scontrol show hostnames); do
        srun -N1 -n1 -w "$node" $hold "$label" "$@" &
    done
    wait
    ;;
heterogeneous)
    srun --het-group=0 $hold "$label" "$@" &
    COMPONENT_ID=$SLURM_JOB_ID_HET_GROUP_1 srun --het-group=1 $hold "$label+1" "$@" &
    wait
    ;;
esac
