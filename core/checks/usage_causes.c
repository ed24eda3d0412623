/* This file tells the causes apart. Each rule returns whether it applies, and the first that does
 * wins. */
#include "core/checks/usage_causes.h"

/* Figures this close are the same one: as written in full, or with either cut to two places. */
#define SAME_IN_FULL 1e-12
#define SAME_ROUNDED 0.0051
/* A silence is never taken to fill more than 99% of a run. */
#define LEAST_HEARD_SHARE 0.01

static bool has_fact(const UsageEvidence *run, UsageFact fact) {
    return run->facts & FACT_BIT(fact);
}

static bool has_clue(const UsageEvidence *run, ClueKind kind) {
    return run->clues[kind].given;
}

static double clue_value(const UsageEvidence *run, ClueKind kind) {
    return has_clue(run, kind) ? run->clues[kind].value : NAN;
}

static bool is_short(const UsageEvidence *run) {
    return run->length < run->short_run;
}

/* It returns the part of the run that came after that moment. */
static double share_after(const UsageEvidence *run, double at) {
    return fmax(run->length - at, 0) / fmax(run->length, 1);
}

/* It says whether that part of the run, busy or idle, could move its average beyond the tolerance.
 */
static bool matters(const UsageEvidence *run, double share) {
    return share * run->gpus > run->tolerance;
}

static bool slot_seen_near_end(const UsageEvidence *run) {
    const Clue *slot = &run->clues[CLUE_SLOT];
    if (!slot->given)
        return false;
    return !matters(run, share_after(run, slot->at)) ||
           run->length - slot->at <= run->report_period / 2;
}

/* The slot had no value although a report should have come since the start. */
static bool slot_has_none(const UsageEvidence *run) {
    const Clue *slot = &run->clues[CLUE_SLOT];
    if (!slot->given || !isnan(slot->value))
        return false;
    return slot->at > run->report_period || slot_seen_near_end(run);
}

/* A sharer's start also erases the slot's value, so only a run that was alone counts. */
static bool slot_value_vanished(const UsageEvidence *run) {
    return has_clue(run, CLUE_SLOT_LAST_VALUE) && isnan(clue_value(run, CLUE_SLOT)) &&
           !has_clue(run, CLUE_SHARER);
}

static bool refusal_took_effect(const UsageEvidence *run) {
    const Clue *refusal = &run->clues[CLUE_REFUSED_CLAIM];
    const Clue *last_value = &run->clues[CLUE_SLOT_LAST_VALUE];
    bool slot_went_on = last_value->given && last_value->at > refusal->at + run->report_period;
    return refusal->given && !slot_went_on;
}

static bool slot_disagrees(const UsageEvidence *run, const UsageVerdict *verdict) {
    return fabs(verdict->slot - run->figure) > run->tolerance;
}

static bool no_report_arrived(const UsageEvidence *run) {
    return has_fact(run, FACT_NO_REPORT) || has_fact(run, FACT_NO_SIGN_OF_REPORT);
}

static bool monitor_was_reporting(const UsageEvidence *run) {
    if (has_fact(run, FACT_REPORT_ARRIVED))
        return true;
    return slot_has_none(run) && has_clue(run, CLUE_DEVICE) && !has_clue(run, CLUE_MONITOR_RESTART);
}

/* It returns true, so that a rule can end with it. */
static bool blame(UsageVerdict *verdict, UsageCause cause, Ref shown_by) {
    verdict->cause = cause;
    verdict->ref = shown_by;
    return true;
}

static void explain_missing(const UsageEvidence *run, UsageVerdict *verdict) {
    const Clue *refusal = &run->clues[CLUE_REFUSED_CLAIM];
    const Clue *monitor_start = &run->clues[CLUE_MONITOR_START];
    bool reporting = monitor_was_reporting(run);
    bool saw_a_handover = run->length > run->handover_interval + MINUTE;
    if (refusal_took_effect(run) || slot_value_vanished(run)) {
        blame(verdict, USAGE_REFUSED_CLAIM, refusal->ref);
        verdict->inferred = !refusal->given;
    } else if (has_clue(run, CLUE_SLOT_LAST_VALUE)) {
        verdict->cause = USAGE_NO_UPDATE_DURING_RUN;
    } else if (monitor_start->given || reporting) {
        bool shown = monitor_start->given && (reporting || slot_has_none(run));
        blame(verdict, USAGE_STARTED_BEFORE_MONITOR, monitor_start->ref);
        verdict->inferred = !shown;
    } else if (is_short(run) || slot_has_none(run) || saw_a_handover) {
        blame(verdict, USAGE_NO_REPORT, run->clues[CLUE_MONITOR_RESTART].ref);
        verdict->inferred = !is_short(run) && !slot_has_none(run);
    } else {
        verdict->cause = USAGE_NO_UPDATE_DURING_RUN;
        verdict->inferred = true;
    }
}

static bool is_reused_claim(const UsageEvidence *run, UsageVerdict *verdict) {
    bool reused = has_fact(run, FACT_REUSED_CLAIM), contradicted = slot_disagrees(run, verdict);
    bool truly_idle = !isnan(verdict->slot) && !contradicted && !is_short(run);
    if (run->figure != 0 || has_fact(run, FACT_FRESH_CLAIM) || truly_idle)
        return false;
    if (!no_report_arrived(run) && !(reused && contradicted))
        return false;
    verdict->doubt = !contradicted && !(reused && has_fact(run, FACT_NO_REPORT));
    verdict->inferred = !reused;
    return blame(verdict, USAGE_REUSED_CLAIM, run->claim_ref);
}

/* Two runs do not come to the same figure, beyond five places, by chance. */
static bool has_many_digits(double figure) {
    return fabs(figure * 1e5 - round(figure * 1e5)) > 1e-4;
}

static bool is_previous_run(const UsageEvidence *run, UsageVerdict *verdict) {
    const Clue *previous = &run->clues[CLUE_PREVIOUS_FIGURE];
    bool in_full = !has_fact(run, FACT_ROUNDED) && !previous->rounded;
    bool same = previous->given &&
                fabs(run->figure - previous->value) <= (in_full ? SAME_IN_FULL : SAME_ROUNDED);
    bool same_digits = same && in_full && has_many_digits(run->figure);
    if (run->run < 2 || (previous->given && !same))
        return false;
    if (!same_digits && !no_report_arrived(run))
        return false;
    bool copied = same_digits || (same && has_fact(run, FACT_NO_REPORT));
    verdict->doubt = !copied && !slot_disagrees(run, verdict);
    return blame(verdict, USAGE_PREVIOUS_RUN, previous->ref);
}

static bool is_frozen(const UsageEvidence *run, UsageVerdict *verdict) {
    const Clue *refusal = &run->clues[CLUE_REFUSED_CLAIM];
    double last_value_at = run->clues[CLUE_SLOT_LAST_VALUE].at;
    bool refused = refusal_took_effect(run);
    bool vanished =
        slot_value_vanished(run) && run->clues[CLUE_SLOT].at - last_value_at > run->report_period;
    if (!refused && !vanished)
        return false;
    if (!matters(run, share_after(run, refused ? refusal->at : last_value_at)))
        return false;
    bool device_disagrees = fabs(clue_value(run, CLUE_DEVICE) - run->figure) > run->tolerance;
    verdict->doubt = !slot_has_none(run) || !(refused || device_disagrees);
    verdict->inferred = !refused;
    return blame(verdict, USAGE_REFUSED_CLAIM, refused ? refusal->ref : (Ref){0});
}

static bool is_shared(const UsageEvidence *run, UsageVerdict *verdict) {
    const Clue *sharer = &run->clues[CLUE_SHARER];
    if (!sharer->given)
        return false;
    double shared = sharer->value / fmax(run->length, 1);
    double forgotten = isnan(sharer->at) ? 0 : 1 - share_after(run, sharer->at);
    if (!matters(run, fmax(shared, forgotten)))
        return false;
    verdict->doubt = sharer->doubted;
    return blame(verdict, USAGE_SHARED_DEVICE, sharer->ref);
}

static bool is_diluted(const UsageEvidence *run, UsageVerdict *verdict) {
    const Clue *restart = &run->clues[CLUE_MONITOR_RESTART];
    const Clue *silence = &run->clues[CLUE_MONITOR_SILENCE];
    if (!restart->given)
        return false;
    /* The average runs from the last report before the job, which may be before the silence. */
    double from = silence->given ? fmin(0, silence->at) : 0;
    double silent_for = silence->given ? silence->value : run->handover_interval;
    double heard_share = 1 - silent_for / fmax(run->length - from, 1);
    double undiluted = fmin(run->figure / fmax(heard_share, LEAST_HEARD_SHARE), run->gpus);
    if (undiluted - run->figure <= run->tolerance)
        return false;
    verdict->doubt = !silence->given;
    verdict->best = silence->given ? undiluted : NAN;
    return blame(verdict, USAGE_MONITOR_OUTAGE, restart->ref);
}

/* Alone on an idle GPU, a short run's figure is only rough; after another run it is a mixture. */
static bool is_mixed(const UsageEvidence *run, UsageVerdict *verdict) {
    if (!is_short(run))
        return false;
    if (!has_fact(run, FACT_FOLLOWS_CLOSELY) && !slot_disagrees(run, verdict))
        return false;
    verdict->cause = USAGE_SHORT_RUN;
    verdict->doubt = true;
    return true;
}

static bool is_out_of_date(const UsageEvidence *run, UsageVerdict *verdict) {
    if (!slot_disagrees(run, verdict))
        return false;
    /* The job's figure may instead be the newer of the two. */
    double unseen = share_after(run, run->clues[CLUE_SLOT].at - run->report_period) * run->gpus;
    if (!has_fact(run, FACT_SLOT_HAD_FIGURE) && fabs(verdict->slot - run->figure) <= unseen) {
        verdict->slot = NAN;
        return false;
    }
    verdict->cause = USAGE_NO_UPDATE_DURING_RUN;
    return true;
}

/* The slot's value is as mixed as the job's where the run was short, or not alone. */
static double best_other_figure(const UsageEvidence *run, double slot) {
    if (is_short(run) || has_clue(run, CLUE_SHARER))
        return NAN;
    return isnan(slot) ? clue_value(run, CLUE_DEVICE) : slot;
}

UsageVerdict usage_find_cause(const UsageEvidence *run) {
    static bool (*const RULES[])(const UsageEvidence *, UsageVerdict *) = {
        is_reused_claim, is_previous_run, is_frozen,     is_shared,
        is_diluted,      is_mixed,        is_out_of_date};
    UsageVerdict verdict = {.slot = slot_seen_near_end(run) ? clue_value(run, CLUE_SLOT) : NAN};
    verdict.best = best_other_figure(run, verdict.slot);
    if (isnan(run->figure)) {
        explain_missing(run, &verdict);
        return verdict;
    }
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        if (RULES[i](run, &verdict))
            return verdict;
    verdict.best = run->figure;
    return verdict;
}
