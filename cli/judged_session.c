#include "cli/judged_session.h"

typedef struct Hearing {
    Session *session;
    Workload *workload;
    Checker *checker;
    Extraction *extraction;
} Hearing;

static void begin(Hearing *hearing) {
    hearing->checker = checker_create(&hearing->session->names, &hearing->session->checker);
    if (hearing->workload)
        hearing->extraction = workload_begin(hearing->workload, &hearing->session->names);
}

static void hear(void *context, const Event *event) {
    const Hearing *hearing = context;
    checker_event(hearing->checker, event);
}

/* The judge's thread is the busier one, so this is left to the parser's. */
static void extract(void *context, const Event *event) {
    workload_take(((const Hearing *)context)->extraction, event);
}

static void abandon(Hearing *hearing) {
    checker_destroy(hearing->checker);
    if (hearing->workload) {
        workload_end(hearing->extraction);
        workload_free(hearing->workload);
    }
}

static void start_over(void *hearing) {
    abandon(hearing);
    begin(hearing);
}

bool session_load_judged(Session *session, const Invocation *invocation, CheckResult *checked,
                         Workload *workload, Error *error) {
    /* First, since a case file brings its policy. */
    if (!session_add_inputs(session, invocation->arguments, invocation->argument_count, error))
        return false;
    Hearing hearing = {session, workload};
    Listener listener = {
        {hear, &hearing}, start_over, workload, {workload ? extract : NULL, &hearing}};
    begin(&hearing);
    session->load.listener = &listener;
    bool ok = session_read(session, error) && session_need_all(session, error);
    session->load.listener = NULL;
    if (ok) {
        history_play(&session->history, listener.sink);
        if (workload)
            history_play(&session->history, listener.beside);
        vec_free(&session->history.events);
        checker_finish(hearing.checker, &session->history, checked);
        if (workload)
            workload_end(hearing.extraction);
    } else {
        abandon(&hearing);
    }
    return ok;
}
