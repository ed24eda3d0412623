/* This file reads the limits, and holds a replay's totals to them. */
#include "replay/gate/increase.h"

const char *measure_name(Measure measure) {
    static const char *const names[MEASURE_COUNT] = {"mean-wait", "longest-wait", "preemptions",
                                                     "gpu-hours-lost"};
    return names[measure];
}

static double measured(const Totals *totals, Measure measure) {
    switch (measure) {
    case MEASURE_MEAN_WAIT:
        return totals->waits ? totals->waited / (double)totals->waits : NAN;
    case MEASURE_LONGEST_WAIT:
        return totals->waits ? (double)totals->longest_wait : NAN;
    case MEASURE_PREEMPTIONS:
        return (double)totals->preemptions;
    default:
        return totals->gpu_time_lost / HOUR;
    }
}

static bool parse_amount(Measure measure, Slice text, double *amount) {
    if (measure != MEASURE_MEAN_WAIT && measure != MEASURE_LONGEST_WAIT)
        return slice_to_double(text, amount) && *amount >= 0;
    Duration span = 0;
    bool ok = duration_parse(text, &span);
    *amount = (double)span;
    return ok;
}

static bool parse_limit(Slice item, IncreaseLimits *limits) {
    Slice name, text;
    if (!slice_cut(item, "=", &name, &text))
        return false;
    Measure measure = 0;
    while (measure < MEASURE_COUNT && !slice_is(slice_trim(name), measure_name(measure)))
        measure++;
    if (measure == MEASURE_COUNT)
        return false;
    double percent = 0, amount = 0;
    bool ok = slice_ends(text, "%") ? slice_to_double(slice_first(text, text.length - 1), &percent)
                                    : parse_amount(measure, text, &amount);
    limits->of[measure].is_set = true;
    limits->of[measure].fraction = percent / 100;
    limits->of[measure].amount = amount;
    return ok && percent >= 0;
}

bool increase_limits_parse(Slice list, IncreaseLimits *limits, Error *error) {
    Slice item = list;
    bool ok = list.length > 0;
    while (ok && slice_take_field(&list, ',', &item))
        ok = parse_limit(item, limits);
    return ok || FAIL(error,
                      "--max-increase takes MEASURE=AMOUNT, such as mean-wait=10%% or "
                      "longest-wait=5m, not '%.*s'\n"
                      "  the measures are mean-wait, longest-wait, preemptions and gpu-hours-lost",
                      SLICE_ARG(item));
}

uint32_t increase_limits_apply(const IncreaseLimits *limits, const Totals *recorded,
                               Replay *replay) {
    uint32_t exceeded = 0;
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (!limits->of[measure].is_set)
            continue;
        double before = measured(recorded, measure),
               after = measured(&replay->checked.totals, measure);
        if (after - before > before * limits->of[measure].fraction + limits->of[measure].amount)
            exceeded |= 1U << measure;
        if (isnan(before) && replay->verdict == VERDICT_CLEAN) {
            replay->verdict = VERDICT_UNKNOWN;
            replay->why = "the record shows no wait to compare with; collect the submissions";
        }
    }
    if (exceeded && replay->verdict != VERDICT_FAULTY) {
        replay->verdict = VERDICT_FAULTY;
        replay->why = "the replay is worse than the record by more than --max-increase allows";
    }
    return exceeded;
}
