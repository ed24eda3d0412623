/* This reads the negotiator's settings, and its matches with busy slots, from NegotiatorLog and
 * MatchLog. A match names the victim's user but not its job. */
#include "parsers/htcondor/daemon_log.h"

static double number_after(Slice text, const char *label, const char *end) {
    double number;
    return slice_cut(text, label, NULL, &text) && slice_cut(text, end, &text, NULL) &&
                   slice_to_double(text, &number)
               ? number
               : NAN;
}

/* The text is `USER (user prio=501.25, startd rank=1.00)`. */
static void read_party(DaemonLog *log, Slice text, double *user_priority, double *rank) {
    Slice user;
    *user_priority = number_after(text, "user prio=", ",");
    *rank = number_after(text, "startd rank=", ")");
    if (slice_take_word(&text, &user) && !isnan(*user_priority))
        vec_push(&log->condor->priorities,
                 (UserPriority){condor_user(log->condor, user), log->at.time, *user_priority,
                                log->reading->ref});
}

static void read_preempting(DaemonLog *log, Slice text) {
    PreemptingMatch *match = &log->pending;
    Slice victim, preemptor;
    if (!slice_cut(text, " for ", &victim, &preemptor))
        return;
    read_party(log, victim, &match->victim_user_priority, &match->victim_rank);
    read_party(log, preemptor, &match->user_priority, &match->rank);
    match->ref = log->reading->ref;
}

/* The text is `JOB USER <schedd> preempting USER|none <startd> SLOT`. */
static void read_matched(DaemonLog *log, Slice text) {
    PreemptingMatch match = log->pending;
    Slice job, victim, slot;
    log->pending.ref = (Ref){0};
    if (!slice_take_word(&text, &job) || !slice_cut(text, " preempting ", NULL, &victim) ||
        slice_starts(victim, "none "))
        return;
    if (!slice_cut_last(victim, ' ', NULL, &slot) || slice_starts(slot, "<")) {
        reading_malformed(log->reading, "this match does not name its slot");
        return;
    }
    if (!match.ref.source)
        match = (PreemptingMatch){.victim_rank = NAN,
                                  .victim_user_priority = NAN,
                                  .rank = NAN,
                                  .user_priority = NAN,
                                  .ref = log->reading->ref};
    match.job = names_add(log->condor->names, job);
    match.at = log->at;
    place_set_slot(log->condor, &match.place, slot);
    vec_push(&log->condor->matches, match);
}

void negotiator_log_line(DaemonLog *log, Slice text) {
    static const char *const KNOBS[] = {[PRE_JOB_RANK] = "NEGOTIATOR_PRE_JOB_RANK = ",
                                        [PREEMPTION_RANK] = "PREEMPTION_RANK = ",
                                        [PREEMPTION_REQUIREMENTS] = "PREEMPTION_REQUIREMENTS = "};
    Condor *condor = log->condor;
    condor->has_negotiator_log = true;
    if (slice_take(&text, "Preempting "))
        read_preempting(log, text);
    else if (slice_take(&text, "Matched "))
        read_matched(log, text);
    else if (slice_ends(text, "(CONDOR_NEGOTIATOR) STARTING UP"))
        /* Its settings follow, and they replace those of its earlier life. */
        vec_push(&condor->settings,
                 (Setting){PRE_JOB_RANK, NO_NAME, log->at.time, log->reading->ref});
    for (size_t knob = 0; knob < COUNT_OF(KNOBS); knob++)
        if (slice_take(&text, KNOBS[knob]))
            vec_push(&condor->settings, (Setting){(Knob)knob, names_add(&condor->texts, text),
                                                  log->at.time, log->reading->ref});
}
