/* Logs are in local time and ads in epoch seconds, so one moment in both gives the zone. */
#include "parsers/htcondor/story.h"
#include "parsers/input/clocks.h"

static void hint(Story *story, Ref ref, Stamp local, Time utc) {
    Duration apart = llabs(local.time - utc);
    if (local.late >= HOUR)
        return;
    if (story->gives_hints)
        clocks_hint(story->reconciler->clocks, ref, local.time, utc);
    if (apart < MINUTE) {
        story->zone_agreements++;
    } else if ((apart + 3 * SECOND) % QUARTER_HOUR <= 6 * SECOND) {
        story->zone_conflict = story->zone_conflicts++ ? story->zone_conflict : ref;
    }
}

/* Only a job that ran once leaves no doubt about which starts are the same. */
void story_hint_from_runs(Story *story, const Account *const *accounts, size_t count) {
    const Account *absolute = NULL;
    for (size_t i = 0; i < count; i++) {
        const Account *account = accounts[i];
        if (account->number > 1)
            return;
        if (!account->local_time && is_dated(account->start) && is_dated(account->end))
            absolute = account;
    }
    for (size_t i = 0; absolute && i < count; i++) {
        const Account *local = accounts[i];
        if (local->local_time && is_dated(local->end) &&
            local->place.slot == absolute->place.slot &&
            llabs(local->end.time - local->start.time -
                  (absolute->end.time - absolute->start.time)) <= 3 * SECOND)
            hint(story, local->start_ref, local->start, absolute->start.time);
    }
}

void story_hint_from_submissions(Story *story) {
    VEC_EACH (mark, &story->condor->marks) {
        const CondorJob *job = &story->condor->jobs.items[mark->job];
        /* Later jobs of a cluster may be made, and logged, long after its QDate. */
        if (mark->kind == MARK_SUBMITTED && !job->submit_is_local &&
            slice_ends(names_slice(story->names, job->id), ".0"))
            hint(story, mark->ref, mark->at, job->submitted.time);
    }
}
