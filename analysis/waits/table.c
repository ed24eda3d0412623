/* This file fills the table behind the `waits` view. */
#include "analysis/waits/waits.h"

static void write_wait(Rows *rows, const Names *names, const JobWait *wait, const WaitSpan *span) {
    rows_name(rows, names, wait->job);
    rows_known(rows, wait->run, 0);
    rows_name(rows, names, wait->user);
    rows_name(rows, names, wait->account);
    rows_known(rows, wait->gpus, UNKNOWN_COUNT);
    rows_period(rows, wait->start, wait->end);
    rows_string(rows, reason_name(span->reason));
    rows_name(rows, names, span->own_reason);
    rows_known(rows, span->idle_gpus, UNKNOWN_COUNT);
    rows_string(rows, span->message);
}

void waits_write_table(const Case *the_case, Database *database) {
    Waits waits = waits_find(the_case, &(WaitOptions){EVERYTHING});
    WaitSpans spans = {0};
    Rows rows = rows_begin(database, "lt_wait", 11, ROWS_AT_ONCE);
    VEC_EACH (wait, &waits.waits) {
        wait_spans(&waits, wait, &spans);
        write_wait(&rows, &the_case->names, wait, wait_longest_span(&spans));
    }
    rows_end(&rows);
    vec_free(&spans);
    waits_free(&waits);
}
