/* The messages of slurmctld that bear on who held what. All others are harmless. */
#include "parsers/slurm/daemon_log.h"

typedef struct Rule Rule;
struct Rule {
    Slice start;
    void (*read)(DaemonLog *log, const Rule *rule, Slice rest);
    JobFactKind kind;
    Phase phase;
    const char *needs; /* somewhere in the rest */
};

/* Adds a fact on the job whose id is at the front of `rest`, and moves past it. */
static JobFact *add_job_fact(DaemonLog *log, JobFactKind kind, Slice *rest) {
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
    return fact;
}

static void read_plain(DaemonLog *log, const Rule *rule, Slice rest) {
    JobFact *fact = add_job_fact(log, rule->kind, &rest);
    if (fact)
        fact->phase = (uint8_t)rule->phase;
}

/* For messages that name the job further on. */
static void read_inner(DaemonLog *log, const Rule *rule, Slice rest) {
    if (slice_cut(rest, "JobId=", NULL, &rest) || slice_cut(rest, "from job ", NULL, &rest))
        read_plain(log, rule, rest);
}

static void read_submit(DaemonLog *log, const Rule *rule, Slice rest) {
    JobFact *fact = add_job_fact(log, FACT_SUBMIT, &rest);
    if (fact)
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
    JobFact *fact = add_job_fact(log, FACT_START, &id);
    if (!fact)
        return;
    fact->nodes = list;
    fact->other = slurm_name(site, partition);
    slurm_blocks_take(log, fact);
}

static Slice word_after(Slice text, const char *label) {
    Slice word = {0};
    if (slice_cut(text, label, NULL, &text))
        slice_take_field(&text, ' ', &word);
    return word;
}

static void read_allocate(DaemonLog *log, const Rule *rule, Slice rest) {
    /* Without the field after it, the list of nodes may have been cut. */
    Slice nodes = slice_contains(rest, " #CPUs") ? word_after(rest, " NodeList=") : (Slice){0};
    start_job(log, rest, nodes, word_after(rest, " Partition="));
}

static void read_backfill(DaemonLog *log, const Rule *rule, Slice rest) {
    if (slice_cut(rest, "Started JobId=", NULL, &rest))
        start_job(log, rest, word_after(rest, " on "), word_after(rest, " in "));
}

/* srun and salloc: a submission, and a start too unless the job has to wait. */
static void read_interactive(DaemonLog *log, const Rule *rule, Slice rest) {
    Slice id = rest, nodes = word_after(rest, " NodeList=");
    JobFact *fact = add_job_fact(log, FACT_SUBMIT, &id);
    if (fact && slice_is(nodes, "(null)"))
        slurm_blocks_take(log, fact);
    else if (fact)
        start_job(log, rest, nodes, (Slice){0});
}

static void read_complete(DaemonLog *log, const Rule *rule, Slice rest) {
    /* The line with the exit status comes first, and also for a job that is already over. */
    if (slice_ends(rest, " done"))
        read_plain(log, rule, rest);
    else if (!slice_ends(rest, " WEXITSTATUS 0") &&
             (slice_contains(rest, " WEXITSTATUS ") || slice_contains(rest, " WTERMSIG ")))
        read_plain(log, &(Rule){.kind = FACT_REMARK, .phase = PHASE_FAILED}, rest);
}

static void read_preempted(DaemonLog *log, const Rule *rule, Slice rest) {
    Name by = NO_NAME, parent;
    Slice id;
    if (slice_cut(rest, " for JobId=", NULL, &id))
        slurm_take_job(log->site, &id, &by, &parent);
    JobFact *fact =
        add_job_fact(log, slice_contains(rest, "suspended") ? FACT_SUSPEND : FACT_STOP, &rest);
    if (fact) {
        fact->phase = PHASE_PREEMPTED;
        fact->other = by;
    }
}

/* A node reports a job that the controller takes to be over, waiting or unknown. */
static void read_registered(DaemonLog *log, const Rule *rule, Slice rest) {
    bool waiting = slice_take(&rest, "PENDING ");
    if (slice_take(&rest, "JobId=") || slice_take(&rest, "StepId="))
        add_job_fact(log, waiting ? FACT_ABORTED : FACT_LINGERING, &rest);
}

static void read_underflow(DaemonLog *log, const Rule *rule, Slice rest) {
    JobFact *fact = slice_cut(rest, ": job ", NULL, &rest) && rest.length && is_digit(rest.data[0])
                        ? add_job_fact(log, FACT_REMARK, &rest)
                        : NULL;
    if (fact)
        fact->other = names_add_string(log->site->names, "gres-count-underflow");
}

static void change_nodes(DaemonLog *log, Slice list, NodeChange change) {
    NodeSet nodes = slurm_nodes(log->site, slurm_name(log->site, list));
    change.at = slurm_log_now(log);
    NODES_EACH (node, nodes) {
        change.node = *node;
        if (known(change.at))
            vec_push(&log->site->changes, change);
    }
}

/* gpu03 state set to DRAINING */
static void read_node_state(DaemonLog *log, const Rule *rule, Slice rest) {
    Slice nodes, state;
    if (!slice_take_word(&rest, &nodes))
        return;
    if (slice_take(&rest, " reason set to: ")) {
        log->reason = slurm_name(log->site, rest);
    } else if (slice_cut(rest, " to ", NULL, &state) && slice_starts(rest, " state ")) {
        NodeChange change = {.reason = log->reason,
                             .down = slice_starts(state, "DOWN"),
                             .by_hand = rule->start.data[0] == 'u'};
        change.up = !change.down && !slice_contains(state, "DRAIN") &&
                    !slice_starts(state, "FAIL") && !slice_starts(state, "INVAL") &&
                    !slice_starts(state, "FUTURE");
        change_nodes(log, nodes, change);
        log->reason = NO_NAME;
    }
}

static void read_node_news(DaemonLog *log, const Rule *rule, Slice rest) {
    Slice nodes;
    if (!slice_take_word(&rest, &nodes))
        return;
    if (slice_contains(rest, "returned to service"))
        change_nodes(log, nodes, (NodeChange){.up = true});
    else if (slice_contains(rest, "not responding, setting DOWN"))
        change_nodes(log, nodes,
                     (NodeChange){.down = true,
                                  .reason = names_add_string(log->site->names, "not responding")});
}

static void read_version(DaemonLog *log, const Rule *rule, Slice rest) {
    Moment before = {log->file->last, .ref = {log->ref.source, log->file->last_line}};
    Moment now = slurm_log_now(log);
    if (known(now))
        vec_push(&log->site->restarts, (Restart){now, before.time ? before : now});
    log->blocks.logged = false;
}

static void read_shutdown(DaemonLog *log, const Rule *rule, Slice rest) {
    slurm_log_now(log);
}

static void read_no_jobs(DaemonLog *log, const Rule *rule, Slice rest) {
    log->site->began_empty = log->site->began_empty || !log->has_jobs;
}

static void read_header(DaemonLog *log, const Rule *rule, Slice rest) {
    slurm_blocks_open(log, rest);
}

static void read_granted(DaemonLog *log, const Rule *rule, Slice rest) {
    slurm_blocks_granted(&log->blocks);
}

/* A node's or a step's block begins, and its lines look like a job's. */
static void read_other_block(DaemonLog *log, const Rule *rule, Slice rest) {
    log->blocks.open = false;
    log->blocks.logged = true;
}

#define ON(start, ...)                                                                             \
    { {start, sizeof(start) - 1}, __VA_ARGS__ }

/* The commonest come first. */
static const Rule RULES[] = {
    ON("gres_job_state ", read_header),
    ON("_job_complete: JobId=", read_complete, FACT_COMPLETE),
    ON("sched: Allocate JobId=", read_allocate),
    ON("_slurm_rpc_submit_batch_job: JobId=", read_submit),
    ON("select/cons_tres: ", read_granted, .needs = ": Alloc GRES"),
    ON("sched/backfill: _start_job: ", read_backfill),
    ON("gres:", read_other_block),
    ON("gres/", read_other_block, .needs = ": state for "),
    ON("backfill: ", read_backfill),
    ON("_slurm_rpc_submit_batch_het_job: JobId=", read_submit),
    ON("sched: _slurm_rpc_allocate_resources JobId=", read_interactive),
    ON("_slurm_rpc_kill_job", read_inner, FACT_KILL, .needs = "REQUEST_KILL_JOB"),
    ON("Time limit exhausted for JobId=", read_plain, FACT_STOP, PHASE_TIMEOUT),
    ON("job_time_limit: inactivity", read_inner, FACT_STOP, PHASE_TIMEOUT),
    ON("Killing JobId=", read_plain, FACT_STOP, PHASE_NODE_FAIL, "failed node"),
    ON("requeue job JobId=", read_plain, FACT_STOP, PHASE_NODE_FAIL, "failure of node"),
    ON("Batch JobId=", read_plain, FACT_STOP, PHASE_ABORTED, "missing from"),
    ON("error: Aborting JobId=", read_plain, FACT_STOP, PHASE_ABORTED),
    ON("Purged files for defunct batch JobId=", read_plain, FACT_STOP, PHASE_LOST),
    ON("Requeuing JobId=", read_plain, FACT_REQUEUED),
    ON("preempted JobId=", read_preempted),
    ON("slurm_job_preempt: preempted JobId=", read_preempted),
    ON("_slurm_rpc_suspend(suspend) for ", read_plain, FACT_SUSPEND, .needs = " usec="),
    ON("_slurm_rpc_suspend(resume) for ", read_plain, FACT_RESUME, .needs = " usec="),
    ON("Removing failed node ", read_inner, FACT_SHRUNK),
    ON("sched: ", read_inner, FACT_SHRUNK, .needs = "setting nodes to "),
    ON("Recovered JobId=", read_plain, FACT_RECOVERED, .needs = " StepId="),
    ON("error: Registered ", read_registered),
    ON("error: Orphan StepId=", read_plain, FACT_ABORTED),
    ON("error: gres_job_state_unpack: no plugin", read_inner, FACT_FORGOTTEN),
    ON("error: gres/gpu", read_underflow, .needs = "underflow"),
    ON("update_node: node ", read_node_state),
    ON("drain_nodes: node ", read_node_state),
    ON("error: Setting node ", read_node_state),
    ON("error: Nodes ", read_node_news),
    ON("node_did_resp: node ", read_node_news),
    ON("node ", read_node_news),
    ON("Node ", read_node_news),
    ON("slurmctld version ", read_version, .needs = " started"),
    ON("Terminate signal", read_shutdown),
    ON("No job state file ", read_no_jobs, .needs = "to recover"),
    ON("Recovered information about 0 jobs", read_no_jobs),
};

void slurm_controller_line(DaemonLog *log, Slice message) {
    while (message.length && message.data[0] == ' ')
        message = slice_from(message, 1);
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
}
