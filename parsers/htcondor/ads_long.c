/* This reads ads as lines of `Name = expression`, each ended by a blank line or a *** banner. It
 * also passes an ad of any form to the reader for its kind. */
#include "parsers/htcondor/condor.h"
#include "parsers/input/poll_stamp.h"

void condor_take_record(Condor *condor, const Record *record) {
    Slice type = record_string(record, "MyType");
    condor->series->dates_runs_in_utc |= !record_find(record, "EventTypeNumber");
    if (record_find(record, "EventTypeNumber"))
        condor_take_event_ad(condor, record);
    else if (field_is_among(type, "Machine|Slot") ||
             (record_find(record, "Name") && !type.length && !record_find(record, "ClusterId")))
        condor_take_slot_ad(condor, record);
    else if (!type.length || slice_is_nocase(type, "Job") || record_find(record, "JobStatus"))
        condor_take_job_ad(condor, record);
}

static bool has_attribute(Slice head, const char *name) {
    Slice before, after;
    for (; slice_cut(head, name, &before, &after); head = after)
        if ((!before.length || slice_ends(before, "\n")) && slice_starts(after, " = "))
            return true;
    return false;
}

static int detect_jobs(Slice head, const char *path) {
    return has_attribute(head, "ClusterId") && has_attribute(head, "ProcId") ? 90 : 0;
}

static int detect_slots(Slice head, const char *path) {
    bool is_slot = slice_contains(head, "\nName = \"slot") || slice_starts(head, "Name = \"slot") ||
                   slice_contains(head, "MyType = \"Machine\"");
    return is_slot ? 91 : 0;
}

static void end_ad(Condor *condor, Record *record, Record *previous, Slice banner) {
    if (!record->fields.count)
        return;
    record->banner = banner;
    condor_take_record(condor, record);
    Record taken = *record;
    record->text = previous->text;
    record->fields = previous->fields;
    *previous = taken;
    record_clear(record);
}

/* Half an ad would read as a job that lacks its usage or its end. A paste may lose the blank line
 * that ends the last ad, so the ad before it has to show whether more should have followed. */
static bool is_cut_short(const Record *record, const Record *previous) {
    enum { OPTIONAL_AT_THE_END = 3 };
    Slice last = field_name(record, &record->fields.items[record->fields.count - 1]);
    if (reader_problem(record->reading->reader))
        return true;
    for (size_t i = 0; i < previous->fields.count; i++)
        if (slice_equal(field_name(previous, &previous->fields.items[i]), last))
            return previous->fields.count - 1 - i > OPTIONAL_AT_THE_END;
    return *reader_facts(record->reading->reader).last_words;
}

static bool read_ads(void *state, Reading *reading) {
    Record record = {reading}, previous = {reading};
    bool has_banners = false;
    for (Slice line, name, value; reading_line(reading, &line);) {
        if (attribute_split(line, &name, &value)) {
            record.ref = record.fields.count ? record.ref : reading->ref;
            record_add(&record, name, value, reading->ref.line);
        } else if (slice_starts(line, "***") || !slice_trim(line).length ||
                   slice_starts(line, "-- ")) {
            has_banners = has_banners || slice_starts(line, "***");
            end_ad(state, &record, &previous, line);
        } else if (poll_stamp_matches(line)) {
            end_ad(state, &record, &previous, SLICE(""));
            poll_stamp_read(reading, line, &record.poll);
            condor_extent(state, reading->ref.source)->last_poll = record.poll.time;
        } else if (line.data[0] != '#') {
            reading_malformed(reading, "not `Name = expression`: %.*s", SLICE_ARG(line));
        }
    }
    if (record.fields.count && (has_banners || is_cut_short(&record, &previous)))
        series_malformed(reading->series, record.ref, "this ad is cut short");
    else
        end_ad(state, &record, &previous, SLICE(""));
    record_free(&record);
    record_free(&previous);
    return true;
}

const Format FORMAT_CONDOR_JOB_ADS = {
    "htcondor-job-ads",
    "HTCondor's history, epoch_history or startd_history; condor_history or condor_q -long",
    detect_jobs, read_ads};
const Format FORMAT_CONDOR_SLOT_ADS = {"htcondor-slot-ads", "condor_status -long, single or polled",
                                       detect_slots, read_ads};
