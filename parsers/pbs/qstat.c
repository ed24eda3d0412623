/* qstat -f as text, and PBS Pro's qstat -f -F json. */
#include "parsers/batch/json_mend.h"
#include "parsers/input/json_records.h"
#include "parsers/pbs/pbs.h"

static bool begins_job(Slice line) {
    return slice_starts(line, "Job Id:");
}

static int detect_text(Slice head, const char *path) {
    return head_count(head, 5000, begins_job) && slice_contains(head, "job_state = ") ? 90 : 0;
}

static void read_line(Listing *listing, Slice line) {
    Slice text = slice_trim(line), name, value;
    /* A terminal pads what is copied from it, even where a name is wrapped in the middle. */
    line.length = (size_t)(text.data - line.data) + text.length;

    /* A continued line begins with a tab, which a terminal or a mail turns into eight blanks. */
    bool continued = slice_starts(line, "\t") || slice_starts(line, "        ");
    if (!text.length) {
        listing->last = ATTRIBUTE_COUNT;
    } else if (continued && listing->in_job) {
        listing_continue(listing, slice_from(line, line.data[0] == '\t' ? 1 : 8));
    } else if (!slice_starts(text, "Job Id:") && slice_cut(line, " =", &name, &value)) {
        listing_set(listing, slice_trim(name), slice_from(value, 1), listing->reading->ref);
    } else if (slice_take(&text, "Job Id:")) {
        listing_job(listing, text, listing->reading->ref);
    } else if (!listing_take_stamp(listing, line) && text.data[0] != '#' &&
               !slice_starts(text, "qstat:") && listing->in_job) {
        /* Only a value that is not needed, such as a script's environment, spans bare lines. */
        if (listing->last != ATTRIBUTE_COUNT)
            reading_malformed(listing->reading, "expected 'name = value': %.*s", SLICE_ARG(text));
    }
}

static bool read_text(void *state, Reading *reading) {
    Listing listing = {.pbs = state, .reading = reading};
    for (Slice line; reading_line(reading, &line);)
        read_line(&listing, line);
    listing_close(&listing);
    return true;
}

const Format FORMAT_QSTAT = {"qstat", "TORQUE or PBS Pro `qstat -f`, once or polled", detect_text,
                             read_text};

static int detect_json(Slice head, const char *path) {
    return slice_contains(head, "\"pbs_version\"") && slice_contains(head, "\"Jobs\"") ? 95 : 0;
}

static void set_value(Listing *listing, const JsonRecords *records, const char *group,
                      const char *key, const json_t *value) {
    char name[96], quoted[96];
    snprintf(name, sizeof name, "%s%s%s", group, *group ? "." : "", key);
    if (pbs_attribute(slice_of(name)) == ATTRIBUTE_COUNT)
        return;
    snprintf(quoted, sizeof quoted, "\"%s\"", *group ? group : key);
    listing_set(listing, slice_of(name), json_slice(value), json_records_find(records, quoted));
}

static void read_json_job(Listing *listing, const JsonRecords *records) {
    const char *key, *inner_key;
    json_t *value, *inner;
    listing_job(listing, text_slice(&records->key), records->ref);
    json_object_foreach(records->record, key, value) {
        set_value(listing, records, "", key, value);
        json_object_foreach(value, inner_key, inner) {
            set_value(listing, records, key, inner_key, inner);
        }
    }
    listing_end_job(listing);
}

static bool read_json(void *state, Reading *reading) {
    Listing listing = {.pbs = state, .reading = reading};
    /* Up to 23.06, OpenPBS prints any value bare that strtod accepts. */
    JsonRecords records = {.reading = reading,
                           .container = "Jobs",
                           .stamp_key = "timestamp",
                           .mend = json_quote_values};
    Time poll = 0;
    for (bool more = true; more; poll = records.poll.time) {
        more = json_records_next(&records);
        if (records.poll.time != poll)
            listing_poll(&listing, records.poll, true, reading->ref);
        if (more)
            read_json_job(&listing, &records);
    }
    json_records_free(&records);
    listing_close(&listing);
    return true;
}

const Format FORMAT_QSTAT_JSON = {"qstat-json", "PBS Pro `qstat -f -F json`, once or polled",
                                  detect_json, read_json};
