/* Gathers a qstat listing's jobs, whatever its syntax, and says what each one's state facts. */
#include "parsers/input/poll_stamp.h"
#include "parsers/pbs/pbs.h"

enum { MAX_JOB_TEXT = 64 << 20 };

static const Caveat UNKNOWN_STATE = {"unknown-record",
                                     "a listing gives it a state that is not known",
                                     .imbalance = "a job that has started is in an unknown state"};

static void end_poll(Listing *listing) {
    listing_end_job(listing);
    if (!listing->in_poll)
        return;
    listing->in_poll = false;
    const JobFact *latest = batch_end_poll(listing->pbs->batch);
    Time since = latest ? fact_latest(latest) : NO_TIME;
    Time shown = since != NO_TIME ? since + latest->seen_after : NO_TIME;
    /* A start plus the time elapsed is the local time of the poll, as long as it keeps moving. */
    if (listing->poll_is_absolute && shown != NO_TIME && shown != listing->shown_before)
        series_clock_hint(listing->pbs->series, listing->poll_ref, since,
                          listing->poll.time - latest->seen_after);
    listing->shown_before = shown;
}

void listing_poll(Listing *listing, Stamp at, bool absolute, Ref ref) {
    end_poll(listing);
    listing->in_poll = true;
    listing->poll = at;
    listing->poll_ref = ref;
    listing->poll_is_absolute = absolute;
    listing->serial++;
    batch_begin_poll(listing->pbs->batch, at, ref);
}

bool listing_take_stamp(Listing *listing, Slice line) {
    Stamp at;
    if (!poll_stamp_read(listing->reading, line, &at))
        return false;
    line = slice_trim(line);
    Civil civil = {0};
    bool absolute = slice_starts(line, POLL_MARK) || field_epoch(line).time != NO_TIME ||
                    slice_contains(line, " UTC") || slice_contains(line, " +") ||
                    slice_contains(line, " -") ||
                    (civil_take_iso(&line, &civil) && civil.has_offset);
    listing_poll(listing, at, absolute, listing->reading->ref);
    return true;
}

void listing_job(Listing *listing, Slice id, Ref ref) {
    listing_end_job(listing);
    Name job = names_add(listing->pbs->names, slice_trim(id));
    if (!job) {
        series_malformed(listing->pbs->series, ref, "this job has no id");
        return;
    }
    /* A listing names a job once, so a repeat begins another, which has no stamp of its own. */
    if (!listing->in_poll || name_table_get(&listing->poll_of_job, job) == listing->serial)
        listing_poll(listing, NO_STAMP, false, ref);
    name_table_set(&listing->poll_of_job, job, listing->serial);
    listing->record = (Record){.job = job, .ref = ref};
    listing->values.count = 0;
    listing->last = ATTRIBUTE_COUNT;
    listing->in_job = true;
    listing->reading->title_lines = 0; /* "Job Id: 1" looks like a title, but the data has begun */
}

void listing_set(Listing *listing, Slice name, Slice value, Ref ref) {
    listing->last = listing->in_job ? pbs_attribute(name) : ATTRIBUTE_COUNT;
    if (listing->last == ATTRIBUTE_COUNT)
        return;
    listing->starts[listing->last] = listing->values.count;
    listing->record.values[listing->last].length = 0;
    listing->record.refs[listing->last] = ref;
    listing_continue(listing, value);
}

void listing_continue(Listing *listing, Slice more) {
    if (!listing->in_job || listing->last == ATTRIBUTE_COUNT ||
        listing->values.count > MAX_JOB_TEXT)
        return;
    text_add(&listing->values, more);
    listing->record.values[listing->last].length += more.length;
    if (listing->values.count > MAX_JOB_TEXT)
        reading_malformed(listing->reading, "this job's record is longer than %d MiB",
                          MAX_JOB_TEXT >> 20);
}

static bool is_known_state(char state) {
    return state && strchr("RSUECFXQHWBMT", state);
}

static FactKind kind_of_state(char state, bool started, bool has_end) {
    if (!is_known_state(state))
        return started ? FACT_RUNNING : FACT_KNOWN;
    switch (state) {
    case 'R':
        return started ? FACT_RUNNING : FACT_KNOWN;
    case 'S':
    case 'U':
        return started ? FACT_SUSPENDED : FACT_KNOWN;
    case 'E': /* exiting: its GPUs may already have been given back */
        return started ? FACT_STOPPING : FACT_KNOWN;
    case 'C':
    case 'F':
    case 'X':
        return started && has_end ? FACT_ENDED : FACT_GONE;
    case 'Q':
    case 'H':
    case 'W':
        return FACT_WAITING;
    default:
        return FACT_KNOWN;
    }
}

static void add_job(Listing *listing, const Record *record) {
    Pbs *pbs = listing->pbs;
    Reading *reading = listing->reading;
    Stamp start = pbs_is_array(pbs, record->job) ? NO_STAMP : pbs_time(reading, record, ATTR_START);
    Stamp end = pbs_time(reading, record, ATTR_END);
    char state = record->values[ATTR_STATE].data[0];
    FactKind kind = kind_of_state(state, is_dated(start), is_dated(end));
    JobFact fact = fact_of(kind, record->job, record->refs[ATTR_STATE]);
    fact.polled = true;
    fact.caveat = is_known_state(state) ? NULL : &UNKNOWN_STATE;
    fact.job_ref = record->ref;
    fact.submitted = pbs_time(reading, record, ATTR_CREATED).time;
    double elapsed = quantity_seconds(record->values[ATTR_USED_WALLTIME]);
    if (kind != FACT_KNOWN && kind != FACT_WAITING && start.time != NO_TIME) {
        fact.start = start;
        fact.start_ref = record->refs[ATTR_START];
        if (!isnan(elapsed) && kind != FACT_ENDED) {
            fact.seen = start.time;
            fact.seen_after = (Duration)elapsed * SECOND;
        }
    }
    if (kind == FACT_ENDED || kind == FACT_GONE) {
        fact.at = end.time != NO_TIME ? end : pbs_time(reading, record, ATTR_MODIFIED);
        fact.ref = end.time != NO_TIME ? record->refs[ATTR_END] : fact.ref;
        fact.status = pbs_exit_status(pbs, record);
    }
    pbs_read_wall_time(pbs, record, &fact);
    pbs_describe(pbs, record, &fact);
    pbs->batch->has_listing = true;
    batch_add_fact(pbs->batch, &fact);
    listing_add_reason(listing, record, kind == FACT_WAITING);
    Stamp now = listing->poll;
    if (now.time == NO_TIME)
        now = fact.seen != NO_TIME ? stamp_of_seconds(fact.seen) : NO_STAMP;
    if (fact.start.time != NO_TIME)
        pbs_sample(pbs, record, kind == FACT_RUNNING || kind == FACT_SUSPENDED ? now : NO_STAMP);
}

void listing_end_job(Listing *listing) {
    if (!listing->in_job)
        return;
    listing->in_job = false;
    Record *record = &listing->record;
    for (int i = 0; i < ATTRIBUTE_COUNT; i++)
        if (record->values[i].length)
            record->values[i] = slice_trim(
                (Slice){listing->values.items + listing->starts[i], record->values[i].length});
    Slice state = record->values[ATTR_STATE];
    if (!state.length)
        series_malformed(listing->pbs->series, record->ref,
                         "this job has no job_state; is it cut short?");
    else if (slice_is(state, "R") && record->values[ATTR_EXEC_HOST].length &&
             !record->values[ATTR_START].length)
        series_malformed(listing->pbs->series, record->ref,
                         "this running job has no start_time; is it cut short?");
    else
        add_job(listing, record);
}

void listing_close(Listing *listing) {
    end_poll(listing);
    vec_free(&listing->values);
    vec_free(&listing->poll_of_job);
    vec_free(&listing->cause_of_job);
}
