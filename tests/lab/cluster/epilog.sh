#!/bin/bash
# A site's Epilog: it is slow for every third job, and records how long it kept the node.
PATH=/usr/bin:/bin
began=$((${EPOCHREALTIME/./} / 1000))
[ ! -e /etc/slurm/leasetrace-hook ] || /etc/slurm/leasetrace-hook
((SLURM_JOB_ID % 3)) || sleep "$(cat /etc/slurm/epilog-seconds)"
printf '%s\t%s\t%s\t%s\n' "$began" $((${EPOCHREALTIME/./} / 1000)) "$SLURMD_NODENAME" "$SLURM_JOB_ID" \
    >>/srv/record/epilogs.tsv
