/* The messages of slurmctld about its nodes, its reservations and itself. */
#include "parsers/slurm/daemon_log.h"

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
static void read_node_state(DaemonLog *log, Slice rest, bool by_hand) {
    Slice nodes, state;
    if (!slice_take_word(&rest, &nodes))
        return;
    if (slice_take(&rest, " reason set to: ")) {
        log->reason = slurm_name(log->site, rest);
    } else if (slice_cut(rest, " to ", NULL, &state) && slice_starts(rest, " state ")) {
        if (slice_contains(state, "gpu") && slice_contains(state, "count reported lower"))
            slurm_log_alarm(log, ALARM_GPUS_MISSING, nodes, (Slice){0});
        NodeChange change = {
            .reason = log->reason, .down = slice_starts(state, "DOWN"), .by_hand = by_hand};
        change.up = !change.down && !slice_contains(state, "DRAIN") &&
                    !slice_starts(state, "FAIL") && !slice_starts(state, "INVAL") &&
                    !slice_starts(state, "FUTURE");
        change_nodes(log, nodes, change);
        log->reason = NO_NAME;
    }
}

static void read_state_by_hand(DaemonLog *log, Slice rest) {
    read_node_state(log, rest, true);
}

static void read_state_by_slurm(DaemonLog *log, Slice rest) {
    read_node_state(log, rest, false);
}

static void read_node_news(DaemonLog *log, Slice rest) {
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

static void add_restart(DaemonLog *log) {
    Moment before = {log->file->last, .ref = {log->ref.source, log->file->last_line}};
    Moment now = slurm_log_now(log);
    if (known(now))
        vec_push(&log->site->restarts, (Restart){now, before.time ? before : now});
    slurm_blocks_close(log);
    log->blocks.logged = log->logs_gres = false;
}

/* 26.05.5 started on cluster lab(3595) */
static void read_version(DaemonLog *log, Slice rest) {
    if (!slice_contains(rest, " started"))
        return;
    add_restart(log);
    Slice cluster = slurm_word_after(rest, " on cluster ");
    slice_cut(cluster, "(", &cluster, NULL);
    slurm_name_cluster(log->site, cluster, log->ref);
}

/* A backup controller that starts has not restarted anything until it takes over. */
static void read_standby(DaemonLog *log, Slice rest) {
    Site *site = log->site;
    if (site->restarts.count &&
        site->restarts.items[site->restarts.count - 1].at.ref.source == log->ref.source)
        site->restarts.count--;
}

static void add_failover(DaemonLog *log, bool two_primaries) {
    Moment now = slurm_log_now(log);
    if (known(now))
        vec_push(&log->site->failovers, (Failover){now, two_primaries});
}

static void read_takeover(DaemonLog *log, Slice rest) {
    if (!slice_contains(rest, "taking over"))
        return;
    add_restart(log);
    add_failover(log, false);
}

static void read_two_primaries(DaemonLog *log, Slice rest) {
    add_failover(log, true);
}

static void read_shutdown(DaemonLog *log, Slice rest) {
    slurm_log_now(log);
}

static void read_no_jobs(DaemonLog *log, Slice rest) {
    log->site->began_empty = log->site->began_empty || !log->has_jobs;
}

static void read_no_state(DaemonLog *log, Slice rest) {
    if (slice_contains(rest, "to recover"))
        read_no_jobs(log, rest);
}

static void begin_recovery(DaemonLog *log, Slice rest) {
    log->recovery_began = slurm_log_now(log).time;
}

static void end_recovery(DaemonLog *log, Slice rest) {
    log->recovery_began = 0;
}

static Reservation *add_reservation(DaemonLog *log, ReservationNews news, Slice rest) {
    Slice name = {0};
    slice_take_word(&rest, &name);
    vec_push(&log->site->reservations,
             (Reservation){slurm_log_now(log), news, slurm_name(log->site, name)});
    return &log->site->reservations.items[log->site->reservations.count - 1];
}

/* outage users=root nodes=gpu01 start=2026-12-27T12:39:04 end=2026-12-27T13:39:04 */
static void read_reservation(DaemonLog *log, Slice rest) {
    Stamp start, end;
    bool epoch = false;
    if (!slurm_time(log->reading, slurm_word_after(rest, " start="), &start, &epoch) ||
        !slurm_time(log->reading, slurm_word_after(rest, " end="), &end, &epoch) ||
        start.time == NO_TIME) {
        slurm_log_malformed(log, rest);
        add_reservation(log, RESERVATION_RECOVERED, rest);
        return;
    }
    Reservation *reservation = add_reservation(log, RESERVATION_SET, rest);
    reservation->nodes = slurm_name(log->site, slurm_word_after(rest, " nodes="));
    reservation->start = moment_of(start, log->ref);
    reservation->end = moment_of(end, log->ref);
}

static void read_recovered_reservation(DaemonLog *log, Slice rest) {
    add_reservation(log, RESERVATION_RECOVERED, rest);
}

static void read_deleted_reservation(DaemonLog *log, Slice rest) {
    add_reservation(log, RESERVATION_DELETED, rest);
}

static const struct {
    const char *start;
    void (*read)(DaemonLog *log, Slice rest);
} RULES[] = {
    {"update_node: node ", read_state_by_hand},
    {"drain_nodes: node ", read_state_by_slurm},
    {"error: Setting node ", read_state_by_slurm},
    {"error: Nodes ", read_node_news},
    {"node_did_resp: node ", read_node_news},
    {"node ", read_node_news},
    {"Node ", read_node_news},
    {"slurmctld version ", read_version},
    {"slurmctld running in background mode", read_standby},
    {"error: ControlMachine ", read_takeover},
    {"error: Vestigial state files for ", read_two_primaries},
    {"fatal: Two slurmctld daemons", read_two_primaries},
    {"Terminate signal", read_shutdown},
    {"No job state file ", read_no_state},
    {"Recovered information about 0 jobs", read_no_jobs},
    {"Recovered information about ", begin_recovery},
    {"Processing Reconfiguration Request", begin_recovery},
    {"Reconfigure signal", begin_recovery},
    {"Running as primary controller", end_recovery},
    {"_slurm_rpc_reconfigure_controller: completed", end_recovery},
    {"SchedulerParameters=", end_recovery},
    {"sched: Created reservation=", read_reservation},
    {"sched: Updated reservation=", read_reservation},
    {"Recovered state of reservation ", read_recovered_reservation},
    {"_slurm_rpc_resv_delete complete for ", read_deleted_reservation},
};

bool slurm_cluster_line(DaemonLog *log, Slice message) {
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        if (RULES[i].start[0] == message.data[0] && slice_take(&message, RULES[i].start)) {
            RULES[i].read(log, message);
            return true;
        }
    return false;
}
