/* The messages of slurmd and its step daemons. */
#include "parsers/input/time_layout.h"
#include "parsers/slurm/daemon_log.h"

/* A step tries for up to this long to tell srun of its exit, and only then logs the failure. */
#define TRIES_TO_REACH_SRUN (10 * SECOND)

/* Adds a fact on the step whose id, such as 2.batch, is at the front of `text`. */
static JobFact *add_step_fact(DaemonLog *log, JobFactKind kind, Slice text) {
    Site *site = log->site;
    Name job, parent;
    if (!slurm_take_job(site, &text, &job, &parent)) {
        slurm_log_malformed(log, text);
        return NULL;
    }
    Slice step = SLICE("batch");
    if (slice_take(&text, ".")) {
        size_t length = 0;
        while (length < text.length && !strchr(" )]+", text.data[length]))
            length++;
        step = slice_first(text, length);
    }
    Moment now = slurm_log_now(log);
    if (!known(now))
        return NULL;
    JobFact *fact = slurm_add_fact(site, kind, job, now);
    fact->node = log->host;
    fact->other = names_add(site->names, step);
    return fact;
}

static StepBlock *find_block(DaemonLog *log, Slice step_id) {
    Name id = names_find(log->site->names, step_id);
    for (StepBlock *block = log->steps; id && block < log->steps + COUNT_OF(log->steps); block++)
        if (block->step_id == id && block->node == log->host)
            return block;
    return NULL;
}

static void open_block(DaemonLog *log, Slice step_id, Slice header) {
    StepBlock block = {.node = log->host};
    Name job;
    if (!slurm_block_header(log->site, header, &job, &block.type, &block.shared))
        return;
    block.step_id = names_add(log->site->names, step_id);
    log->steps[log->next_step++ % COUNT_OF(log->steps)] = block;
}

/* Position 0 is this node, whatever the job's other nodes. */
static void read_block_line(DaemonLog *log, Slice step_id, StepBlock *block, Slice line) {
    Site *site = log->site;
    if (slice_take(&line, "gres_cnt_node_alloc[0]:")) {
        block->count = MIN(slurm_count(line), 1 << 20);
    } else if (slice_take(&line, "gres_bit_alloc[0]:")) {
        JobFact *fact = add_step_fact(log, FACT_GRANT, step_id);
        if (!fact)
            return;
        fact->grant = (Grant){(uint32_t)site->grant_items.count, 0, log->ref};
        Slice indexes = {0};
        slice_cut(line, " of ", &indexes, NULL);
        slurm_add_grant_items(site, 0, indexes, block->type, block->count, block->shared);
        fact->grant.count = (uint32_t)site->grant_items.count - fact->grant.first;
    }
}

/* *** JOB 2 ON gpu01 CANCELLED AT 2026-12-25T05:25:55 DUE TO PREEMPTION *** */
static void read_signal(DaemonLog *log, Slice step_id, Slice text) {
    Slice node;
    if (!slice_cut(text, " ON ", NULL, &text) || !slice_take_word(&text, &node) ||
        !(slice_starts(text, " CANCELLED") || slice_starts(text, " FAILED")))
        return;
    JobFact *fact = add_step_fact(log, FACT_SIGNAL, step_id);
    if (!fact)
        return;
    fact->phase = slice_contains(text, "PREEMPTION")     ? PHASE_PREEMPTED
                  : slice_contains(text, "TIME LIMIT")   ? PHASE_TIMEOUT
                  : slice_contains(text, "REQUEUE")      ? PHASE_REQUEUED
                  : slice_contains(text, "NODE FAILURE") ? PHASE_NODE_FAIL
                                                         : PHASE_CANCELLED;
    if (!log->host && !log->file->node)
        log->file->node = slurm_node(log->site, node);
}

static void read_step_line(DaemonLog *log, Slice step_id, Slice text) {
    bool starts_block = slice_take(&text, "gres_job_state ");
    if (starts_block || slice_starts(text, "gres")) {
        StepBlock *block = find_block(log, step_id);
        if (block && (starts_block || slice_starts(text, "gres:")))
            block->step_id = NO_NAME;
        if (starts_block)
            open_block(log, step_id, text);
        else if (block && block->step_id)
            read_block_line(log, step_id, block, text);
    } else if (slice_contains(text, "done with job") || slice_contains(text, "done with step")) {
        add_step_fact(log, FACT_DONE, step_id);
    } else if (slice_contains(text, "failed sending step completion")) {
        add_step_fact(log, FACT_UNHEARD, step_id);
    } else if (slice_contains(text, "Failed to send MESSAGE_TASK_EXIT")) {
        JobFact *fact = add_step_fact(log, FACT_UNHEARD, step_id);
        if (fact)
            fact->at.early = TRIES_TO_REACH_SRUN;
    } else if (slice_starts(text, "error: *** STEP ") && slice_contains(text, " DUE TO ") &&
               !slice_contains(text, "TIME LIMIT")) {
        add_step_fact(log, FACT_STEP_STOPPED, step_id);
    } else if (slice_contains(text, "NOT ENDING WITH SIGNALS")) {
        add_step_fact(log, FACT_UNKILLABLE, step_id);
        slurm_log_alarm(log, ALARM_UNKILLABLE, (Slice){0}, step_id);
    } else if (slice_take(&text, "error: *** JOB ")) {
        read_signal(log, step_id, text);
    }
}

/* Joined copies of a log repeat lines. Without DebugFlags=Gres, newer releases print no Index, and
 * then the lines of two devices look the same. */
static bool is_repeated(DaemonLog *log, Slice text) {
    uint64_t line_hash = map_key((uint32_t)slice_hash(log->stamp), (uint32_t)slice_hash(text));
    return slice_contains(text, " Index=") && (*map_slot(&log->seen_devices, line_hash))++;
}

/* Gres Name=gpu Type=a100 Count=1 Index=0 ID=7696487 File=/dev/nvidia0 */
static void read_device(DaemonLog *log, Slice text) {
    if (is_repeated(log, text))
        return;
    Slice word, key, value, kind = {0}, type = {0}, device = {0};
    int32_t count = 0, index = NO_GPU;
    while (slice_take_word(&text, &word))
        if (slice_cut(word, "=", &key, &value)) {
            kind = slice_is(key, "Name") ? value : kind;
            type = slice_is(key, "Type") ? value : type;
            device = slice_is(key, "File") ? value : device;
            count = slice_is(key, "Count") ? slurm_count(value) : count;
            index = slice_is(key, "Index") ? slurm_count(value) : index;
        }
    bool shared = slice_is(kind, "shard") || slice_is(kind, "mps");
    /* A reconfigure prints the list again, with no version line to end it. */
    Time previous = log->file->last;
    if (log->listed_gpus && slurm_log_now(log).time > previous + SECOND)
        log->listed_gpus = 0;
    if (slice_is(kind, "gpu"))
        log->list_has_hole = (log->listed_gpus && log->list_has_hole) || index > log->listed_gpus;
    Moment now = shared || slice_is(kind, "gpu") ? slurm_log_now(log) : (Moment){0};
    /* In a syslog of many hosts their lists mingle, so they cannot be counted. */
    if (!known(now) || log->host || index >= MAX_GPUS_A_NODE)
        return;
    if (shared && index != NO_GPU)
        slurm_add_node_record(log->site, 0, index, now)->shares = count;
    /* Index= is the number of the device file. Slurm's own index is the place in this list. */
    for (int32_t i = 0; !shared && i < count && log->listed_gpus < MAX_GPUS_A_NODE; i++) {
        NodeRecord *gpu = slurm_add_node_record(log->site, 0, log->listed_gpus++, now);
        gpu->type = slurm_name(log->site, type);
        gpu->guessed = log->list_has_hole;
        gpu->device = count == 1 ? slurm_name(log->site, device) : NO_NAME;
    }
}

static void read_version(DaemonLog *log) {
    Moment now = slurm_log_now(log);
    if (!known(now))
        return;
    if (log->listed_gpus) {
        NodeRecord *node = slurm_add_node_record(log->site, 0, NO_GPU, now);
        node->gpus = log->listed_gpus;
        node->may_be_short = true;
    }
    log->listed_gpus = 0;
    if (log->has_jobs)
        vec_push(&log->site->restarts, (Restart){now, now, log->host, true});
}

/* Fri, 25 Dec 2026 05:25:33 +0000: the one line that gives the node's zone. */
static void read_start_date(DaemonLog *log, Slice text) {
    Civil civil;
    if (!slice_cut(text, ", ", NULL, &text) || !civil_take_layout(&text, "%d %b %Y %T %z", &civil))
        return;
    Moment now = slurm_log_now(log);
    if (known(now))
        series_clock_hint(log->site->series, log->ref, now.time, civil_to_time(&civil));
}

/* job 2 ran for 20 seconds */
static void read_epilog(DaemonLog *log, Slice text) {
    Duration length = slurm_count(slurm_word_after(text, " ran for ")) * SECOND;
    Moment end = slurm_log_now(log), start = end;
    start.time -= length;
    if (known(end) && length)
        vec_push(&log->site->withheld,
                 (WithheldSpan){log->host, WITHHELD_COMPLETING, start, start, end, end});
}

void slurm_node_line(DaemonLog *log, Slice message) {
    Slice step_id, rest;
    if (slice_take(&message, "[") && slice_cut(message, "]", &step_id, &rest)) {
        if (step_id.length && is_digit(step_id.data[0]))
            read_step_line(log, step_id, slice_trim(rest));
    } else if (slice_take(&message, "Launching batch job ") ||
               slice_take(&message, "Launching batch JobId=") ||
               (slice_starts(message, "launch task ") &&
                slice_cut(message, "StepId=", NULL, &message))) {
        log->has_jobs = true;
        log->listed_gpus = 0;
        add_step_fact(log, FACT_LAUNCH, message);
    } else if (slice_take(&message, "epilog for ")) {
        read_epilog(log, message);
    } else if (slice_starts(message, "error: ") && slice_contains(message, "epilog failed")) {
        Slice id = slurm_word_after(message, "[job ");
        slurm_log_alarm(log, ALARM_EPILOG, (Slice){0},
                        id.length ? id : slurm_word_after(message, "JobId="));
    } else if (slice_contains(message, "reconfig")) {
        log->listed_gpus = 0;
    } else if (slice_starts(message, "Gres Name=")) {
        read_device(log, message);
    } else if (slice_starts(message, "slurmd version ")) {
        read_version(log);
    } else if (slice_take(&message, "slurmd started on ")) {
        read_start_date(log, message);
    }
}
