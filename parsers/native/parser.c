#include "parsers/native/native.h"
#include "parsers/native/scanner.h"

void native_doubt_job(Reading *reading, Name job) {
    Load *load = reading->load;
    Event note = {.time = reading->last_stamp,
                  .kind = EVENT_NOTE,
                  .flags = EVENT_DOUBT,
                  .ref = reading->ref,
                  .job = job};
    Detail *detail = event_new_detail(&note, load->arena);
    detail->check = names_add_string(load->names, "all");
    detail->text = names_add_string(load->names, "a line about this job could not be read");
    load_emit_in_order(load, &note);
}

void native_line_lost(Reading *reading, Slice job, const char *cause) {
    reading_malformed(reading, "%s", cause);
    if (job.length)
        native_doubt_job(reading, names_add(reading->load->names, job));
}

void native_doubt_gpus(Reading *reading, Slice gpus) {
    if (!gpus.length)
        return;
    Load *load = reading->load;
    Event note = {.time = reading->last_stamp,
                  .kind = EVENT_NOTE,
                  .flags = EVENT_DOUBT,
                  .ref = reading->ref,
                  .gpu = names_add(load->names, gpus)};
    event_new_detail(&note, load->arena)->text =
        names_add_string(load->names, "a line about this GPU could not be read");
    load_emit_in_order(load, &note);
}

static void *create(Load *load) {
    return scanner_create();
}

static void destroy(void *scanner) {
    scanner_destroy(scanner);
}

const Parser parser_native = {.formats = (const Format *const[]){&NATIVE_TEXT, &NATIVE_JSON, NULL},
                              .create = create,
                              .destroy = destroy};
