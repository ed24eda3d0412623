#include "parsers/parser.h"
#include "parsers/native/native.h"

void native_doubt_job(Reading *reading, Name job) {
    Series *series = reading->series;
    Event note = {.time = reading->last_stamp.time,
                  .kind = EVENT_NOTE,
                  .flags = EVENT_DOUBT,
                  .ref = reading->ref,
                  .job = job};
    Detail *detail = event_new_detail(&note, &series->own.arena);
    detail->check = names_add_string(series->names, "all");
    detail->text = names_add_string(series->names, "a line about this job could not be read");
    series_log(series, &note);
}

void native_line_lost(Reading *reading, Slice job, const char *cause) {
    reading_malformed(reading, "%s", cause);
    if (job.length)
        native_doubt_job(reading, names_add(reading->series->names, job));
}

void native_doubt_gpus(Reading *reading, Slice gpus) {
    if (!gpus.length)
        return;
    Series *series = reading->series;
    Event note = {.time = reading->last_stamp.time,
                  .kind = EVENT_NOTE,
                  .flags = EVENT_DOUBT,
                  .ref = reading->ref,
                  .gpu = names_add(series->names, gpus)};
    event_new_detail(&note, &series->own.arena)->text =
        names_add_string(series->names, "a line about this GPU could not be read");
    series_log(series, &note);
}

const Parser parser_native = {.formats = (const Format *const[]){&NATIVE_TEXT, &NATIVE_JSON, NULL}};
