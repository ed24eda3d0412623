/* This finds the runs that one log has twice, as it does when overlapping copies of it are joined.
 * The seam may fall inside a run, or inside an event, so the two need not be alike. */
#include "parsers/htcondor/pool.h"

/* Copies begin in one second, so only other files' facts about that run can lie between them. */
enum { FACTS_SEARCHED = 16 };

static bool share_a_start(const RunFacts *first, const RunFacts *second) {
    bool is_log = first->source_kind == FROM_EVENT_LOG || first->source_kind == FROM_START_LOG;
    return is_log && is_dated(first->start) && first->start.time == second->start.time &&
           first->start_ref.source == second->start_ref.source;
}

/* A run that fails at once may be followed by another within the same second. But if the run before
 * it ended in that second too, it has only met the copy of that end. */
static bool failed_at_once(RunFacts *const *run_facts, size_t index) {
    const RunFacts *run = run_facts[index];
    if (run->end.time != run->start.time)
        return false;
    for (size_t back = 1; back <= MIN(index, FACTS_SEARCHED); back++) {
        const RunFacts *before = run_facts[index - back];
        if (before->end.time == run->end.time && before->end_ref.source == run->end_ref.source)
            return false;
    }
    return true;
}

/* A StartLog's lines stand alone, but what they mean depends on those before the seam. */
static void complete_from_start_log(RunFacts *first, const RunFacts *second) {
    if (!is_dated(second->end))
        return;
    first->end = second->end;
    first->end_ref = second->end_ref;
    first->outcome = second->outcome;
}

/* The first copy of an event may go on with the lines of another, so the second is believed. */
static void complete_from_event_log(RunFacts *first, const RunFacts *second) {
    bool loses_end = is_dated(first->end) && !is_dated(second->end),
         loses_gpus = first->gpu_count != UNKNOWN_COUNT && second->gpu_count == UNKNOWN_COUNT;
    if (!loses_end && !loses_gpus)
        *first = *second;
}

static RunFacts *find_original(RunFacts *const *earlier, size_t count, const RunFacts *facts) {
    for (size_t back = 1; back <= MIN(count, FACTS_SEARCHED); back++) {
        RunFacts *first = earlier[count - back];
        if (share_a_start(first, facts) &&
            (first->end.time == facts->end.time || !failed_at_once(earlier, count - back)))
            return first;
    }
    return NULL;
}

size_t run_facts_drop_copies(RunFacts **run_facts, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        RunFacts *original = find_original(run_facts, kept, run_facts[i]);
        if (!original)
            run_facts[kept++] = run_facts[i];
        else if (original->source_kind == FROM_START_LOG)
            complete_from_start_log(original, run_facts[i]);
        else
            complete_from_event_log(original, run_facts[i]);
    }
    return kept;
}
