/* Tells the causes apart. Each rule returns whether it applies, and the first that does wins. */
#include "parsers/htcondor/usage.h"

static const Account *run_of(const UsageFacts *facts) {
    return &facts->attempt->run;
}

/* The part of the run that came after that time. */
static double share_after(const UsageFacts *facts, Time time) {
    return (double)MAX(facts->until - time, 0) / (double)MAX(facts->duration, 1);
}

/* Whether that part of the run, busy or idle, could move its average beyond the tolerance. */
static bool matters(const UsageFacts *facts, double share) {
    return share * MAX(run_of(facts)->gpu_count, 1) > facts->tolerance;
}

static bool is_near_end(const UsageFacts *facts, const Glimpse *glimpse) {
    return glimpse && (!matters(facts, share_after(facts, glimpse->time)) ||
                       facts->until - glimpse->time <= MONITOR_PERIOD / 2);
}

/* The slot had no value although a report should have come since the start. */
static bool slot_has_none(const UsageFacts *facts) {
    return facts->last && isnan(facts->last->value) &&
           (facts->last->time > run_of(facts)->start.time + MONITOR_PERIOD ||
            is_near_end(facts, facts->last));
}

static bool slot_lost_its_value(const UsageFacts *facts) {
    return facts->last_valued && isnan(facts->last->value);
}

static bool refusal_took_effect(const UsageFacts *facts) {
    return facts->refusal && !(facts->last_valued &&
                               facts->last_valued->time > facts->refusal->at.time + MONITOR_PERIOD);
}

static void blame(Diagnosis *diagnosis, UsageCause cause, const Incident *incident) {
    diagnosis->cause = cause;
    diagnosis->ref = incident ? incident->ref : diagnosis->ref;
}

static void diagnose_missing(const UsageFacts *facts, Diagnosis *diagnosis) {
    bool reports_came = run_of(facts)->figure.memory_presence >= ROUNDED ||
                        (slot_has_none(facts) && !isnan(facts->device_usage) && !facts->restart);
    bool is_short = facts->duration < facts->short_run;
    if (refusal_took_effect(facts) || (slot_lost_its_value(facts) && !facts->attempt->sharer)) {
        blame(diagnosis, REFUSED_CLAIM, facts->refusal);
        diagnosis->inferred = !facts->refusal;
    } else if (facts->last_valued) {
        blame(diagnosis, NO_UPDATE_DURING_RUN, NULL);
    } else if (facts->startd_start || reports_came) {
        blame(diagnosis, STARTED_BEFORE_MONITOR, facts->startd_start);
        diagnosis->inferred = !facts->startd_start || !(reports_came || slot_has_none(facts));
    } else if (is_short || slot_has_none(facts) || facts->duration > UPDATE_INTERVAL + MINUTE) {
        blame(diagnosis, NO_REPORT, facts->restart);
        diagnosis->inferred = !is_short && !slot_has_none(facts);
    } else {
        blame(diagnosis, NO_UPDATE_DURING_RUN, NULL);
        diagnosis->inferred = true;
    }
}

/* A report brings GPUsMemoryUsage with it. An event's table has no row for an undefined one. */
static bool no_report_arrived(const UsageFacts *facts) {
    const Figure *figure = &run_of(facts)->figure;
    return figure->memory_presence == ABSENT ||
           (figure->memory_presence == UNSEEN && facts->pool_reports_memory);
}

static bool slot_disagrees(const UsageFacts *facts, const Diagnosis *diagnosis) {
    return fabs(diagnosis->slot - run_of(facts)->figure.value) > facts->tolerance;
}

static bool is_reused_claim(const UsageFacts *facts, Diagnosis *diagnosis) {
    const Attempt *attempt = facts->attempt;
    bool reused = attempt_reuses_claim(attempt), contradicted = slot_disagrees(facts, diagnosis);
    bool truly_idle =
        !isnan(diagnosis->slot) && !contradicted && facts->duration >= facts->short_run;
    if (attempt->run.figure.value != 0 || attempt->run.reuse == CLAIM_FRESH || truly_idle ||
        !(no_report_arrived(facts) || (reused && contradicted)))
        return false;
    blame(diagnosis, REUSED_CLAIM, NULL);
    diagnosis->ref = attempt->before ? attempt->before->run.end_ref : diagnosis->ref;
    diagnosis->doubt = !contradicted && !(reused && attempt->run.figure.memory_presence == ABSENT);
    diagnosis->inferred = !reused;
    return true;
}

static bool is_previous_run(const UsageFacts *facts, Diagnosis *diagnosis) {
    const Figure *own = &run_of(facts)->figure,
                 *earlier = facts->previous ? &facts->previous->run.figure : NULL;
    bool known = earlier && earlier->presence != UNSEEN;
    bool exact = known && own->presence == EXACT && earlier->presence == EXACT;
    bool same = known && earlier->presence != ABSENT &&
                fabs(own->value - earlier->value) <= (exact ? 1e-12 : 0.0051);
    /* Two runs do not come to the same many digits by chance. */
    bool same_digits = same && exact && fabs(own->value * 1e5 - round(own->value * 1e5)) > 1e-4;
    if (run_of(facts)->number < 2 || (known && !same) || !(same_digits || no_report_arrived(facts)))
        return false;
    blame(diagnosis, PREVIOUS_RUN, NULL);
    diagnosis->ref = same ? earlier->ref : diagnosis->ref;
    diagnosis->doubt = !same_digits && !(same && own->memory_presence == ABSENT) &&
                       !slot_disagrees(facts, diagnosis);
    return true;
}

static bool is_frozen(const UsageFacts *facts, Diagnosis *diagnosis) {
    bool refused = refusal_took_effect(facts),
         vanished = slot_lost_its_value(facts) && !facts->attempt->sharer;
    if ((!refused && !vanished) ||
        !matters(facts, share_after(facts, refused ? facts->refusal->at.time
                                                   : facts->last_valued->time)) ||
        (!refused && facts->last->time - facts->last_valued->time <= MONITOR_PERIOD))
        return false;
    double error = fabs(facts->device_usage - run_of(facts)->figure.value);
    blame(diagnosis, REFUSED_CLAIM, refused ? facts->refusal : NULL);
    diagnosis->doubt = !slot_has_none(facts) || !(refused || error > facts->tolerance);
    diagnosis->inferred = !refused;
    return true;
}

static bool is_diluted(const UsageFacts *facts, Diagnosis *diagnosis) {
    const Account *run = run_of(facts);
    if (!facts->restart)
        return false;
    /* The average runs from the last report before the job, which may be before the silence. */
    Time from = facts->silence ? MIN(run->start.time, facts->silent_from) : run->start.time;
    double silent = (double)(facts->silence ? facts->silence : UPDATE_INTERVAL) /
                    (double)MAX(facts->until - from, 1);
    double undiluted = fmin(run->figure.value / fmax(1 - silent, 0.01), MAX(run->gpu_count, 1));
    if (undiluted - run->figure.value <= facts->tolerance)
        return false;
    blame(diagnosis, MONITOR_OUTAGE, facts->restart);
    diagnosis->doubt = !facts->silence;
    diagnosis->best = facts->silence ? undiluted : NAN;
    return true;
}

static bool is_shared(const UsageFacts *facts, Diagnosis *diagnosis) {
    const Attempt *attempt = facts->attempt;
    double shared = (double)attempt->shared_for / (double)MAX(facts->duration, 1),
           forgotten =
               attempt->sharer_came == NO_TIME ? 0 : 1 - share_after(facts, attempt->sharer_came);
    if (!attempt->sharer || !matters(facts, fmax(shared, forgotten)))
        return false;
    blame(diagnosis, SHARED_DEVICE, NULL);
    diagnosis->ref = attempt->sharer->run.gpus_ref;
    diagnosis->doubt = attempt->sharing == MAY_BE_SHARED;
    return true;
}

/* Alone on an idle GPU, a short run's figure is only rough; after another run it is a mixture. */
static bool is_mixed(const UsageFacts *facts, Diagnosis *diagnosis) {
    if (facts->duration >= facts->short_run ||
        !(facts->attempt->follows_closely || slot_disagrees(facts, diagnosis)))
        return false;
    blame(diagnosis, SHORT_RUN, NULL);
    diagnosis->doubt = true;
    return true;
}

static bool is_out_of_date(const UsageFacts *facts, Diagnosis *diagnosis) {
    if (!slot_disagrees(facts, diagnosis))
        return false;
    /* The job's figure may instead be the newer of the two. */
    double unseen = share_after(facts, facts->last_valued->time - MONITOR_PERIOD) *
                    MAX(run_of(facts)->gpu_count, 1);
    bool is_earlier_value = false;
    for (const Glimpse *glimpse = facts->attempt->glimpses; glimpse < facts->last_valued; glimpse++)
        is_earlier_value |= glimpse->gauge == GAUGE_SLOT_USAGE &&
                            fabs(glimpse->value - run_of(facts)->figure.value) < 1e-9;
    if (!is_earlier_value && fabs(diagnosis->slot - run_of(facts)->figure.value) <= unseen) {
        diagnosis->slot = NAN;
        return false;
    }
    blame(diagnosis, NO_UPDATE_DURING_RUN, NULL);
    return true;
}

Diagnosis usage_diagnose(const UsageFacts *facts) {
    static bool (*const RULES[])(const UsageFacts *, Diagnosis *) = {
        is_reused_claim, is_previous_run, is_frozen,     is_shared,
        is_diluted,      is_mixed,        is_out_of_date};
    const Figure *figure = &run_of(facts)->figure;
    Diagnosis diagnosis = {.slot = is_near_end(facts, facts->last) ? facts->last->value : NAN};
    /* The slot's value is as mixed as the job's where the run was short, or not alone. */
    bool own = facts->duration >= facts->short_run && !facts->attempt->sharer;
    diagnosis.best = !own ? NAN : !isnan(diagnosis.slot) ? diagnosis.slot : facts->device_usage;
    if (figure->presence == ABSENT) {
        diagnose_missing(facts, &diagnosis);
        return diagnosis;
    }
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        if (RULES[i](facts, &diagnosis))
            return diagnosis;
    diagnosis.best = figure->value;
    return diagnosis;
}
