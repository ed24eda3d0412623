/* Joins one series' claims to the others', and dates those that only their poll dates. */
#include "parsers/batch/batch_internal.h"

/* A listing reports a running job's elapsed time at most this late. */
#define REPORT_LAG (10 * MINUTE)

static void date_by_poll(Claim *claim, const Poll *poll) {
    bool holds = claim->kind == CLAIM_RUNNING || claim->kind == CLAIM_SUSPENDED;
    if (!is_dated(claim->at) && claim->kind != CLAIM_RUNNING)
        claim->at = poll->at;
    if (!holds)
        return;
    /* Undated listings may have been joined into one file. A job whose own clock stopped long
     * before the others' may be from an earlier one. */
    if (!poll->stamped && claim->seen != NO_TIME && claim->seen < poll->at.time - REPORT_LAG)
        claim->presumed = poll->at.time + 2 * SECOND; /* clear of the latest start's rounding */
    else
        claim->seen = poll->at.time;
}

/* A listing without a stamp is no older than anything that it shows. */
static void date_poll(Runs *runs, Poll *poll) {
    Entry *first = runs->entries.items + poll->first_entry, *end = first + poll->entry_count;
    Time latest = NO_TIME;
    for (const Entry *entry = first; entry < end; entry++)
        latest = MAX(latest, claim_latest(&entry->claim));
    if (!poll->stamped)
        poll->at = (Stamp){latest, 0, UNKNOWN_SLACK};
    for (Entry *entry = first; entry < end; entry++)
        if (entry->poll)
            date_by_poll(&entry->claim, poll);
}

static void import_claim(const Import *import, Claim *claim) {
    import_name(import, &claim->job);
    import_name(import, &claim->status);
    import_name(import, &claim->placement.gpus);
    import_name(import, &claim->placement.nodes);
    import_time(import, &claim->submitted, claim->ref);
    import_stamp(import, &claim->start, claim->ref);
    import_stamp(import, &claim->at, claim->ref);
    import_time(import, &claim->seen, claim->ref);
    if (claim->seen != NO_TIME)
        claim->seen = MIN(claim->seen + claim->seen_after, LATEST_TIME);
}

/* In a listing without a stamp, a sample is as old as its job's elapsed time shows. */
static void date_samples(Runs *runs, const Entry *entry) {
    if (!entry->claim.seen_after || !entry->poll || runs->polls.items[entry->poll - 1].stamped)
        return;
    for (uint32_t i = 0; i < entry->sample_count; i++) {
        Stamp *at = &runs->samples.items[entry->first_sample + i].at;
        *at = is_dated(*at) ? stamp_of_seconds(entry->claim.seen) : *at;
    }
}

void runs_join(Runs *all, Runs *part, const Import *import) {
    size_t first_entry = all->entries.count, first_poll = all->polls.count;
    uint32_t first_sample = (uint32_t)all->samples.count;
    VEC_EACH (request, &part->requests)
        import_request(import, *request);
    IMPORT_EACH (event, import, &all->events, &part->events)
        import_event(import, event);
    IMPORT_EACH (sample, import, &all->samples, &part->samples)
        import_stamp(import, &sample->at, sample->ref);
    IMPORT_EACH (cover, import, &all->covers, &part->covers) {
        import_time(import, &cover->first, (Ref){cover->source, 0});
        import_time(import, &cover->last, (Ref){cover->source, UINT32_MAX});
    }
    IMPORT_EACH (poll, import, &all->polls, &part->polls) {
        import_stamp(import, &poll->at, poll->ref);
        poll->first_entry += first_entry;
    }
    IMPORT_EACH (entry, import, &all->entries, &part->entries) {
        import_claim(import, &entry->claim);
        entry->poll += entry->poll ? (uint32_t)first_poll : 0;
        entry->first_sample += first_sample;
        date_samples(all, entry);
    }
    for (size_t i = first_poll; i < all->polls.count; i++)
        if (all->polls.items[i].entry_count)
            date_poll(all, &all->polls.items[i]);
}
