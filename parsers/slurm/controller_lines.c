/* The messages of slurmctld about jobs. */
#include "parsers/slurm/daemon_log.h"

typedef struct Rule Rule;
struct Rule {
    Slice start;
    void (*read)(DaemonLog *log, const Rule *rule, Slice rest);
    JobFactKind kind;
    Phase phase;
    const char *needs; /* somewhere in the rest */
};

JobFact *slurm_log_job_fact(DaemonLog *log, JobFactKind kind, Slice *rest) {
    Name job, parent;
    if (!slurm_take_job(log->site, rest, &job, &parent)) {
        slurm_log_malformed(log, *rest);
        return NULL;
    }
    Moment now = slurm_log_now(log);
    if (!known(now))
        return NULL;
    log->has_jobs = true;
    JobFact *fact = slurm_add_fact(log->site, kind, job, now);
    fact->parent = parent;
    fact->gres_logged = log->logs_gres;
    return fact;
}

static void read_plain(DaemonLog *log, const Rule *rule, Slice rest) {
    JobFact *fact = slurm_log_job_fact(log, rule->kind, &rest);
    if (fact)
        fact->phase = (uint8_t)rule->phase;
}

/* For messages that name the job further on. */
static void read_inner(DaemonLog *log, const Rule *rule, Slice rest) {
    if (slice_cut(rest, "JobId=", NULL, &rest) || slice_cut(rest, "from job ", NULL, &rest))
        read_plain(log, rule, rest);
}

static void read_submit(DaemonLog *log, const Rule *rule, Slice rest) {
    JobFact *fact = slurm_log_job_fact(log, FACT_SUBMIT, &rest);
    if (!fact)
        return;
    if (slice_contains(rest, " InitPrio=0 "))
        vec_push(&log->site->queue_facts,
                 (QueueFact){fact->at, .job = fact->job, .kind = QUEUE_HELD});
    slurm_blocks_take(log, fact);
}

static void start_job(DaemonLog *log, Slice id, Slice nodes, Slice partition) {
    Site *site = log->site;
    Name list = slurm_name(site, nodes);
    if (!slurm_nodes(site, list).count) {
        series_malformed(site->series, log->ref, "a job starts, but its nodes cannot be read: %.*s",
                         SLICE_ARG(id));
        return;
    }
    JobFact *fact = slurm_log_job_fact(log, FACT_START, &id);
    if (!fact)
        return;
    log->recovery_began = 0;
    fact->nodes = list;
    fact->other = slurm_name(site, partition);
    slurm_blocks_take(log, fact);
}

static void read_allocate(DaemonLog *log, const Rule *rule, Slice rest) {
    /* Without the field after it, the list of nodes may have been cut. */
    Slice nodes =
        slice_contains(rest, " #CPUs") ? slurm_word_after(rest, " NodeList=") : (Slice){0};
    start_job(log, rest, nodes, slurm_word_after(rest, " Partition="));
}

static void read_backfill(DaemonLog *log, const Rule *rule, Slice rest) {
    if (slice_cut(rest, "Started JobId=", NULL, &rest))
        start_job(log, rest, slurm_word_after(rest, " on "), slurm_word_after(rest, " in "));
}

/* srun and salloc: a submission, and a start too unless the job has to wait. */
static void read_interactive(DaemonLog *log, const Rule *rule, Slice rest) {
    Slice id = rest, nodes = slurm_word_after(rest, " NodeList=");
    JobFact *fact = slurm_log_job_fact(log, FACT_SUBMIT, &id);
    if (fact && slice_is(nodes, "(null)"))
        slurm_blocks_take(log, fact);
    else if (fact)
        start_job(log, rest, nodes, (Slice){0});
}

static void read_complete(DaemonLog *log, const Rule *rule, Slice rest) {
    /* The line with the exit status comes first, and also for a job that is already over. A
     * controller that has forgotten the job's start logs no `done`. */
    if (slice_ends(rest, " done") || slice_ends(rest, " cancelled by interactive user"))
        read_plain(log, rule, rest);
    else if (slice_contains(rest, " WTERMSIG ")) /* So ends an srun that never started, too. */
        read_plain(log, &(Rule){.kind = FACT_REMARK, .phase = PHASE_FAILED}, rest);
    else if (slice_contains(rest, " WEXITSTATUS ") && !slice_ends(rest, " WEXITSTATUS 0"))
        read_plain(log, &(Rule){.kind = FACT_EXITED, .phase = PHASE_FAILED}, rest);
}

static void read_preempted(DaemonLog *log, const Rule *rule, Slice rest) {
    Name by = NO_NAME, parent;
    Slice id;
    if (slice_cut(rest, " for JobId=", NULL, &id))
        slurm_take_job(log->site, &id, &by, &parent);
    JobFact *fact = slurm_log_job_fact(
        log, slice_contains(rest, "suspended") ? FACT_SUSPEND : FACT_STOP, &rest);
    if (fact) {
        fact->phase = PHASE_PREEMPTED;
        fact->other = by;
    }
}

/* A node reports a job that the controller takes to be over, waiting or unknown. */
static void read_registered(DaemonLog *log, const Rule *rule, Slice rest) {
    bool waiting = slice_take(&rest, "PENDING ");
    if (slice_take(&rest, "JobId=") || slice_take(&rest, "StepId="))
        slurm_log_job_fact(log, waiting ? FACT_ABORTED : FACT_LINGERING, &rest);
}

/* Killing a step ends nothing but that step. */
static void read_killing(DaemonLog *log, const Rule *rule, Slice rest) {
    bool node_failed = slice_contains(rest, "failed node") || slice_contains(rest, "DOWN node");
    if (!slice_contains(rest, " StepId="))
        read_inner(
            log, &(Rule){.kind = FACT_STOP, .phase = node_failed ? PHASE_NODE_FAIL : PHASE_ABORTED},
            rest);
}

static JobFact *add_inner_fact(DaemonLog *log, JobFactKind kind, Slice rest) {
    return slice_cut(rest, "JobId=", NULL, &rest) ? slurm_log_job_fact(log, kind, &rest) : NULL;
}

/* gpu03 from JobId=1 */
static void read_lost_node(DaemonLog *log, const Rule *rule, Slice rest) {
    JobFact *fact = add_inner_fact(log, FACT_SHRUNK, rest);
    Slice node;
    if (fact && slice_take_word(&rest, &node))
        fact->other = slurm_name(log->site, node);
}

static bool changes_placement(Slice change) {
    static const char *const PARTS[] = {"tres_",       "Tres",      "gres",       "features",
                                        "prefer",      "_nodes",    "node count", "min_memory",
                                        "reservation", "partition", "QOS",        "qos",
                                        "shared",      "cpus",      "tasks"};
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        if (slice_contains(change, PARTS[i]))
            return true;
    return false;
}

/* setting nodes to gpu01 for JobId=1 */
static void read_update(DaemonLog *log, const Rule *rule, Slice rest) {
    Slice kept = slurm_word_after(rest, " nodes to "), change = rest;
    slice_cut(rest, "JobId=", &change, NULL);
    if (kept.length) {
        JobFact *fact = add_inner_fact(log, FACT_SHRUNK, rest);
        if (fact)
            fact->nodes = slurm_name(log->site, kept);
    } else if (slice_contains(rest, "moving all resources")) {
        read_inner(log, &(Rule){.kind = FACT_STOP, .phase = PHASE_CANCELLED}, rest);
    } else if (changes_placement(change)) {
        add_inner_fact(log, FACT_UPDATED, rest);
    }
}

/* 2048MB for running JobId=1 */
static void read_memory_cut(DaemonLog *log, const Rule *rule, Slice rest) {
    JobFact *fact = add_inner_fact(log, FACT_MEMORY_CUT, rest);
    if (!fact)
        return;
    vec_push(&log->site->requests, (SlurmRequest){.mem_a_node_mb = slurm_count(rest)});
    fact->requested = (uint32_t)log->site->requests.count;
}

/* : job 7 dealloc node gpu01 type a100 gres count underflow (0 1) */
static void read_underflow(DaemonLog *log, const Rule *rule, Slice rest) {
    Slice id = slurm_word_after(rest, ": job ");
    if (!id.length)
        id = slurm_word_after(rest, "JobId=");
    slurm_log_alarm(log, ALARM_UNDERFLOW, slurm_word_after(rest, " node "), id);
}

static void read_failed_epilog(DaemonLog *log, const Rule *rule, Slice rest) {
    slurm_log_alarm(log, ALARM_EPILOG, slurm_word_after(rest, "Node="),
                    slurm_word_after(rest, "JobId="));
}

static void read_hold(DaemonLog *log, const Rule *rule, Slice rest) {
    Slice id = slurm_word_after(rest, "JobId=");
    QueueFact fact = {slurm_log_now(log)};
    fact.kind = slice_contains(rest, "release hold") ? QUEUE_RELEASED : QUEUE_HELD;
    if (known(fact.at) && slurm_take_job(log->site, &id, &fact.job, &fact.parent))
        vec_push(&log->site->queue_facts, fact);
}

static void read_header(DaemonLog *log, const Rule *rule, Slice rest) {
    slurm_blocks_open(log, rest);
}

static void read_granted(DaemonLog *log, const Rule *rule, Slice rest) {
    slurm_blocks_granted(log);
}

static void read_search(DaemonLog *log, const Rule *rule, Slice rest) {
    log->blocks.nodes_at_search = log->blocks.node_count;
}

/* A node's or a step's block begins, and its lines look like a job's. */
static void read_other_block(DaemonLog *log, const Rule *rule, Slice rest) {
    log->blocks.open = log->blocks.node_open = false;
    log->blocks.logged = log->logs_gres = true;
    if (slice_take(&rest, "gpu: state for "))
        slurm_blocks_open_node(&log->blocks, rest);
}

#define ON(start, ...)                                                                             \
    { {start, sizeof(start) - 1}, __VA_ARGS__ }

/* The commonest come first. */
static const Rule RULES[] = {
    ON("gres/", read_other_block, .needs = ": state for "),
    ON("gres_job_state ", read_header),
    ON("_job_complete: JobId=", read_complete, FACT_COMPLETE),
    ON("sched: Allocate JobId=", read_allocate),
    ON("_slurm_rpc_submit_batch_job: JobId=", read_submit),
    ON("select/cons_tres: ", read_granted, .needs = ": Alloc GRES"),
    ON("select/cons_tres: _", read_search),
    ON("sched/backfill: ", read_backfill),
    ON("gres:", read_other_block),
    ON("backfill: ", read_backfill),
    ON("_slurm_rpc_submit_batch_het_job: JobId=", read_submit),
    ON("sched: _slurm_rpc_allocate_resources JobId=", read_interactive),
    ON("_slurm_rpc_kill_job", read_inner, FACT_KILL, .needs = "REQUEST_KILL_JOB"),
    ON("Time limit exhausted for JobId=", read_plain, FACT_STOP, PHASE_TIMEOUT),
    ON("job_time_limit: inactivity", read_inner, FACT_STOP, PHASE_TIMEOUT),
    ON("Reservation ended for JobId=", read_plain, FACT_STOP, PHASE_TIMEOUT),
    ON("JobId=", read_plain, FACT_STOP, PHASE_TIMEOUT, " timed out, "),
    ON("Killing ", read_killing),
    ON("error: Killing ", read_killing),
    ON("Deallocate JobId=", read_plain, FACT_STOP, PHASE_ABORTED),
    ON("job_complete: invalid JobId=", read_plain, FACT_STRAY_END),
    ON("requeue JobId=", read_plain, FACT_STOP, PHASE_NODE_FAIL, "failure of node"),
    ON("requeue job JobId=", read_plain, FACT_STOP, PHASE_NODE_FAIL, "failure of node"),
    ON("Batch JobId=", read_plain, FACT_STOP, PHASE_ABORTED, "missing from"),
    ON("error: Aborting JobId=", read_plain, FACT_STOP, PHASE_ABORTED),
    ON("Purged files for defunct batch JobId=", read_plain, FACT_STOP, PHASE_LOST),
    ON("Requeuing JobId=", read_plain, FACT_REQUEUED),
    ON("preempted JobId=", read_preempted),
    ON("slurm_job_preempt: preempted JobId=", read_preempted),
    ON("_slurm_rpc_suspend(suspend) for ", read_plain, FACT_SUSPEND, .needs = " usec="),
    ON("_slurm_rpc_suspend(resume) for ", read_plain, FACT_RESUME, .needs = " usec="),
    ON("Removing failed node ", read_lost_node),
    ON("error: Removing failed node ", read_lost_node),
    ON("sched: _update_job: ", read_update),
    ON("sched: update_job: ", read_update),
    ON("_update_job: ", read_update),
    ON("update_job: ", read_update),
    ON("_update_job_mem_running: reducing memory to ", read_memory_cut),
    ON("_preempt_job_dequeue: preempted JobId=", read_plain, FACT_STOP, PHASE_PREEMPTED,
       "had to be killed"),
    ON("Recovered JobId=", read_plain, FACT_RECOVERED, .needs = " StepId="),
    ON("error: Registered ", read_registered),
    ON("error: Orphan StepId=", read_plain, FACT_ABORTED),
    ON("error: Orphan JobId=", read_plain, FACT_ABORTED),
    ON("error: gres_job_state_unpack: no plugin", read_inner, FACT_FORGOTTEN),
    ON("error: gres/gpu", read_underflow, .needs = "underflow"),
    ON("error: ", read_failed_epilog, .needs = " epilog error"),
    ON("sched: _hold_job_rec: ", read_hold, .needs = "hold on JobId="),
    ON("sched: _release_job_rec: ", read_hold, .needs = "hold on JobId="),
};

void slurm_controller_line(DaemonLog *log, Slice message) {
    while (message.length && message.data[0] == ' ')
        message = slice_from(message, 1);
    if (log->blocks.node_open && slice_take(&message, "gres_bit_alloc:")) {
        slurm_blocks_node_use(&log->blocks, message);
        return;
    }
    if (log->blocks.open &&
        (slice_starts(message, "gres_bit_") || slice_starts(message, "gres_cnt_") ||
         slice_starts(message, "gres_per_"))) {
        slurm_blocks_line(log, message);
        return;
    }
    for (const Rule *rule = RULES; message.length && rule < RULES + COUNT_OF(RULES); rule++) {
        if (rule->start.data[0] != message.data[0] ||
            !slice_equal(slice_first(message, rule->start.length), rule->start))
            continue;
        Slice rest = slice_from(message, rule->start.length);
        if (rule->needs && !slice_contains(rest, rule->needs))
            continue;
        rule->read(log, rule, rest);
        return;
    }
    if (message.length && !slurm_cluster_line(log, message))
        slurm_other_line(log, message);
}
