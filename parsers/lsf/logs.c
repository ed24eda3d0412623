/* Splits the lines of lsb.acct and lsb.events: positional fields, with strings in double quotes. */
#include "parsers/lsf/log.h"

static bool is_record(Slice line) {
    Slice type, version;
    return slice_take(&line, "\"") && slice_cut(line, "\" \"", &type, &line) && type.length &&
           type.data[0] >= 'A' && type.data[0] <= 'Z' && slice_cut(line, "\" ", &version, &line) &&
           !isnan(field_number(version)) && line.length && is_digit(line.data[0]);
}

static bool is_finish(Slice line) {
    return slice_starts(line, "\"JOB_FINISH\" ");
}

static int detect_acct(Slice head, const char *path) {
    return head_count(head, 200, is_finish) ? 91 : 0;
}

static int detect_events(Slice head, const char *path) {
    return head_count(head, 20, is_record) ? 90 : 0;
}

/* A doubled quote inside a string stays as it is. False if the line ends inside one. */
static bool split(Log *log, Slice line) {
    log->fields.count = 0;
    for (Slice word; (line = slice_trim(line)).length; vec_push(&log->fields, word)) {
        if (line.data[0] != '"') {
            slice_take_word(&line, &word);
            continue;
        }
        size_t end = 1;
        while (end < line.length &&
               (line.data[end] != '"' || slice_starts(slice_from(line, end), "\"\"")))
            end += line.data[end] == '"' ? 2 : 1;
        if (end >= line.length)
            return false;
        word = (Slice){line.data + 1, end - 1};
        line = slice_from(line, end + 1);
    }
    return true;
}

static bool read_log(void *state, Reading *reading) {
    Log log = {.lsf = state, .reading = reading};
    Time first = FOREVER, last = NO_TIME;
    for (Slice line; reading_line(reading, &line);) {
        if (!slice_trim(line).length || line.data[0] == '#')
            continue;
        bool whole = is_record(line) && split(&log, line);
        log.time = whole ? field_epoch(field(&log, EVENT_TIME)) : NO_STAMP;
        if (log.time.time == NO_TIME) {
            reading_malformed(reading,
                              "expected '\"TYPE\" \"VERSION\" TIME ...' with closed quotes");
            continue;
        }
        first = MIN(first, log.time.time);
        last = MAX(last, log.time.time);
        lsf_read_record(&log);
    }
    batch_end_log(log.lsf, reading);
    if (reading->format == &FORMAT_LSB_EVENTS) {
        batch_add_log_span(log.lsf, reading->ref.source, first, last);
        log.lsf->has_live_jobs = true;
    }
    vec_free(&log.fields);
    vec_free(&log.submissions);
    map_free(&log.submission_of_job);
    return true;
}

const Format FORMAT_LSB_ACCT = {"lsb-acct", "LSF accounting log (lsb.acct)", detect_acct, read_log};
const Format FORMAT_LSB_EVENTS = {"lsb-events", "LSF event log (lsb.events)", detect_events,
                                  read_log};
