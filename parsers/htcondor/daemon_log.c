/* This reads StartLog, NegotiatorLog and MatchLog, and from the other daemons' logs only the
 * schedd's restarts. A line without a stamp continues the one before. */
#include "parsers/htcondor/daemon_log.h"
#include "parsers/input/time_layout.h"

static bool take_stamp(Slice *line, Civil *civil) {
    return civil_take_iso(line, civil) || civil_take_layout(line, "%m/%d/%y %T", civil) ||
           civil_take_layout(line, "%m/%d %T", civil);
}

/* The banner names the daemon. A rotated log has none, and is known by what only that daemon
 * says. */
static Daemon daemon_of(Slice head) {
    static const struct {
        const char *words;
        Daemon daemon;
    } SIGNS[] = {
        {"(CONDOR_STARTD) STARTING", STARTD},   {"(CONDOR_NEGOTIATOR) STARTING", NEGOTIATOR},
        {"(CONDOR_SCHEDD) STARTING", SCHEDD},   {" ** condor_", OTHER_DAEMON},
        {": State change: ", STARTD},           {": Changing activity: ", STARTD},
        {" Negotiation Cycle ---", NEGOTIATOR}, {"> preempting ", NEGOTIATOR},
        {">: no match found", NEGOTIATOR}};
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (slice_contains(head, SIGNS[i].words))
            return SIGNS[i].daemon;
    return NO_DAEMON;
}

static int detect(Slice head, const char *path) {
    Slice rest = head, line;
    Civil civil;
    for (int tried = 0; tried < 50 && slice_take_field(&rest, '\n', &line); tried++)
        if (take_stamp(&line, &civil))
            return daemon_of(slice_first(head, 1 << 16)) ? 85 : 0;
    return 0;
}

/* A log may be set to print tags such as (pid:24) and (D_ALWAYS). */
static Slice without_tags(Slice text) {
    text = slice_trim(text);
    while (slice_starts(text, "(") && slice_cut(text, ") ", NULL, &text))
        text = slice_trim(text);
    return text;
}

static void schedd_log_line(DaemonLog *log, Slice text) {
    if (slice_ends(text, "(CONDOR_SCHEDD) STARTING UP"))
        vec_push(&log->condor->daemon_events,
                 (DaemonEvent){SCHEDD_STARTED, .at = log->at, .ref = log->reading->ref});
}

void daemon_log_destroy(DaemonLog *log) {
    if (!log)
        return;
    vec_free(&log->slots);
    vec_free(&log->state_of_slot);
    vec_free(&log->common_properties);
    free(log);
}

/* This forgets what was going on. `same_host` is the StartLog so far, or 0. */
static DaemonLog *begin_log(Condor *condor, Reading *reading, Daemon daemon, uint32_t same_host) {
    daemon_log_destroy(condor->daemon_log);
    condor->daemon_log = xmalloc(sizeof(DaemonLog));
    *condor->daemon_log = (DaemonLog){condor, reading, daemon, .older_start_log = same_host};
    return condor->daemon_log;
}

/* Only the oldest rotation says which host it is from, and a run may span two. */
static DaemonLog *open_log(Condor *condor, Reading *reading) {
    Daemon daemon = daemon_of(slice_first(reading->rest, 1 << 16));
    DaemonLog *older = reading->after_rotation ? condor->daemon_log : NULL;
    if (!older || (daemon && daemon != older->daemon))
        return begin_log(condor, reading, daemon, 0);
    if (!reading->carries_on)
        return begin_log(condor, reading, older->daemon, older->start_log);
    older->reading = reading;
    return older;
}

static bool read_log(void *state, Reading *reading) {
    DaemonLog *log = open_log(state, reading);
    Civil civil;
    for (Slice line; log->daemon != OTHER_DAEMON && reading_line(reading, &line);) {
        if (!take_stamp(&line, &civil))
            continue;
        Stamp at = reading_log_time(reading, &civil);
        /* `cat StartLog*` puts the older rotation last. */
        if (at.time < log->at.time - MINUTE)
            log = begin_log(state, reading, log->daemon, log->start_log);
        log->at = at;
        if (log->daemon == SCHEDD)
            schedd_log_line(log, without_tags(line));
        else if (log->daemon == NEGOTIATOR)
            negotiator_log_line(log, without_tags(line));
        else
            start_log_line(log, without_tags(line));
    }
    return true;
}

const Format FORMAT_CONDOR_DAEMON_LOG = {
    "htcondor-daemon-log", "HTCondor's StartLog, NegotiatorLog, MatchLog and other daemon logs",
    detect, read_log};
