/* This finds the runs that had a GPU together, and says what may explain it. The check decides
 * whether it is a fault. */
#include "parsers/htcondor/pool.h"

/* More runs on one GPU than this add nothing to the explanation. */
enum { MOST_HOLDERS = 32 };

typedef struct Holders {
    Attempts present;
    Time left_at; /* An earlier holder last left then. */
} Holders;

static bool on_different_startds(const Place *a, const Place *b) {
    return a->startd && b->startd ? a->startd != b->startd
                                  : a->socket && b->socket && a->socket != b->socket;
}

static void note_two_startds(Pool *pool, Event *note, const Attempt *newcomer,
                             const Attempt *holder, const Device *device) {
    const Place *ours = &newcomer->run.place, *theirs = &holder->run.place;
    const Names *names = pool->names;
    bool named = ours->startd && theirs->startd;
    /* CUDA0 is only the first GPU that each startd can see. */
    bool numbered = !slice_contains(names_slice(names, device->id), "-");
    note->flags = named && !numbered ? 0 : EVENT_DOUBT;
    Detail *detail = event_new_detail(note, pool->reconciler->arena);
    detail_cite(detail, condor_startd(pool->condor, theirs)->inventory_ref);
    detail_cite(detail, condor_startd(pool->condor, ours)->inventory_ref);
    emit_note(pool->reconciler, *note, "double-allocation", "two-startds",
              "two startds on one host, %s and %s, both offer %s; %s",
              names_text(names, named ? theirs->startd : theirs->socket),
              names_text(names, named ? ours->startd : ours->socket), names_text(names, device->id),
              numbered ? "each may number different GPUs so: compare their DetectedGPUs"
              : named  ? "give each its own GPUs"
                       : "or they are one startd, before and after a restart");
}

static void explain_overlap(Pool *pool, const Attempt *newcomer, const Attempt *holder,
                            const Device *device) {
    const RunFacts *run = &newcomer->run;
    Event note = attempt_event(pool, newcomer, EVENT_NOTE, run->start, run->start_ref);
    note.gpu = device->key;
    if (on_different_startds(&run->place, &holder->run.place)) {
        note_two_startds(pool, &note, newcomer, holder, device);
    } else if (newcomer->sharing == MAY_BE_SHARED) {
        note.flags = EVENT_DOUBT;
        emit_note(pool->reconciler, note, "double-allocation", "may-be-shared",
                  "the overlap is within one startd, so it may be deliberate (-repeat, or a "
                  "backfill slot); collect "
                  "`condor_status -long` or the StartLog of that time to tell");
    }
}

static void count_sharing(Attempt *attempt, const Attempt *other, Duration span) {
    if (attempt->sharer != other)
        attempt->shared_for = MIN(attempt->shared_for + span, LATEST_TIME);
    attempt->sharer = other;
}

static Time surely_there_until(const RunFacts *run) {
    return is_dated(run->end) ? run->end.time - run->end.early : run->seen;
}

static void note_overlap(Attempt *newcomer, Attempt *holder) {
    Time start = newcomer->run.start.time,
         end = MIN(surely_there_until(&holder->run), surely_there_until(&newcomer->run));
    if (end - start <= 2 * SECOND)
        return;
    count_sharing(newcomer, holder, end - start);
    count_sharing(holder, newcomer, end - start);
    if (!on_different_startds(&newcomer->run.place, &holder->run.place))
        holder->sharer_came = start;
}

static void add_holder(Pool *pool, Holders *holders, Attempt *newcomer, const Device *device) {
    const Attempt *other = NULL;
    Time start = newcomer->run.start.time;
    size_t kept = 0;
    /* A run may list one GPU twice, and it is then the last to have come. */
    if (holders->present.count && holders->present.items[holders->present.count - 1] == newcomer)
        return;
    for (size_t i = 0; i < holders->present.count; i++) {
        Attempt *holder = holders->present.items[i];
        if (attempt_end(holder) <= start) {
            holders->left_at = MAX(holders->left_at, attempt_end(holder));
            continue;
        }
        holders->present.items[kept++] = holder;
        note_overlap(newcomer, holder);
        if (!other || on_different_startds(&newcomer->run.place, &holder->run.place))
            other = holder;
    }
    holders->present.count = MIN(kept, MOST_HOLDERS);
    vec_push(&holders->present, newcomer);
    newcomer->follows_closely |= start - holders->left_at < MONITOR_PERIOD;
    if (other)
        explain_overlap(pool, newcomer, other, device);
}

void pool_find_sharers(Pool *pool) {
    Condor *condor = pool->condor;
    Holders *holders = xcalloc(condor->devices.count + 1, sizeof *holders);
    VEC_EACH (each, &pool->by_start) {
        NameList ids = names_list(pool->names, (*each)->run.gpus);
        for (size_t i = 0; i < ids.count; i++) {
            uint32_t device = condor_device_index(condor, (*each)->run.place.host, ids.items[i]);
            add_holder(pool, &holders[device], *each, &condor->devices.items[device]);
        }
    }
    for (size_t i = 0; i < condor->devices.count; i++)
        vec_free(&holders[i].present);
    free(holders);
}
