# shellcheck shell=bash
# Keeps what an administrator would have in the day's logs/, and what really happened in record/.

RECORD=/srv/record
POLLERS=()

now_ms() { echo $((${EPOCHREALTIME/./} / 1000)); }

prepare_record() {
    install -d -m 1777 "$RECORD" "$RECORD/holds"
    # Nobody writes to this pipe. A read that times out is a sleep that starts no process.
    mkfifo -m 666 "$RECORD/silence"
    printf 'step\tbegan_ms\tended_ms\tstatus\tjob\tcommand\n' >"$RECORD/steps.tsv"
    printf 'began_ms\tended_ms\tnode\tjob\n' >"$RECORD/epilogs.tsv"
}

# poll NAME SECONDS COMMAND...
poll() {
    while :; do
        date
        "${@:3}"
        sleep "$2"
    done >>"$LOGS/$1.poll" 2>&1 &
    POLLERS+=($!)
}

start_polls() {
    poll scontrol-job "$POLL_SECONDS" scontrol -d show job
    poll scontrol-node "$POLL_SECONDS" scontrol -d show node
    poll scontrol-res 10 scontrol show reservation
}

collect_accounting() {
    local fields=JobID,JobIDRaw,JobName,User,Partition,QOS,Priority,State,Submit,Eligible,Start,End
    fields+=,NodeList,ReqTRES,AllocTRES,ReqMem,Constraints,Timelimit,ExitCode,Elapsed,Suspended
    fields+=,Reason,Flags,SubmitLine
    sacct -a -D -S now-1days -P -o "$fields" >sacct.psv
    sacct -a -D -S now-1days --json >sacct.json || rm sacct.json
    sacctmgr -P show qos >sacctmgr-qos.psv
    sacctmgr -P show event start=now-1days format=NodeName,TimeStart,TimeEnd,State,Reason,TRES \
        >sacctmgr-events.psv
}

collect() {
    kill "${POLLERS[@]}"
    mkdir /opt/day/logs /opt/day/record
    cd /opt/day/logs || return
    collect_accounting
    cp /etc/slurm/{slurm,gres}.conf "$LOGS"/* .
    rm slurmdbd.log
    chmod 644 ./*
    find . -size +200k -exec gzip -n {} +

    cd ../record || return
    cp "$RECORD"/{steps,epilogs}.tsv .
    # This file comes last, so a day that has it is whole.
    {
        printf 'start_ms\tlast_ms\tsigterm_ms\texited\tlabel\tjob\tarray_id\trestarts\tnode\tgpus\n'
        sort "$RECORD"/holds/*
    } >holds.tsv
}
