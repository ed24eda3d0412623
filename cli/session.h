/* What most commands start with: the common options, and the history behind the inputs. */
#pragma once

#include "case/store/case_file.h"
#include "cli/command.h"
#include "core/base/output_file.h"
#include "core/base/text.h"
#include "core/checks/checker.h"
#include "core/model/quotes.h"
#include "parsers/input/load.h"

/* Points into itself, so it stays where it was opened. */
typedef struct Session {
    Names names;
    Inputs inputs;
    History history;
    LoadOptions load;
    CheckOptions checker;
    Text retyped; /* the inputs, with the options that say how to read them, for "next:" lines */
    Time first_time, last_time; /* of the whole history; NO_TIME without events */
    Snapshot start;             /* stands for the events before those in `history` */
    VEC(CaseFile *) cases;      /* among the inputs */
    CaseFile *stored;           /* the one whose events are used as they are, or NULL */
    const char *policy_text;    /* of the policy file, or NULL */
    bool keeping;               /* the history is for a new case file, so it is always parsed */
} Session;

/* Reads the common options and loads every argument; warnings go to standard error.
 * session_close must follow, whether or not it succeeds. */
bool session_open(Session *session, const Invocation *invocation, Error *error);
/* The two halves of session_open. */
bool session_configure(Session *session, const Invocation *invocation, Error *error);
bool session_load(Session *session, char *const *paths, size_t count, Error *error);
void session_close(Session *session);
/* Closes it and returns `status`, or EXIT_ERROR if a case file turned out to be damaged. */
int session_finish(Session *session, int status, Error *error);

/* Opens a session, runs `body` in it, closes it, and returns the exit status. */
int session_run(const Invocation *invocation, Error *error,
                int (*body)(Session *session, const Invocation *invocation, Error *error));

/* The same for a `body` that loads the inputs itself. */
int session_run_unloaded(const Invocation *invocation, Error *error,
                         int (*body)(Session *session, const Invocation *invocation, Error *error));

/* The same for a command that needs only a part of the history, which a case file can give without
 * loading the rest. Before `body` looks at events or names it calls one of the four below, once.
 * They load at least what is asked for, and from logs everything. So begin each cluster with
 * snapshot_restore(&session->start, cluster), and draw no conclusion from where the events end. */
int session_run_on_part(const Invocation *invocation, Error *error,
                        int (*body)(Session *session, const Invocation *invocation, Error *error));
bool session_need_all(Session *session, Error *error);
/* Both ends are included, and one later event if there is any. */
bool session_need_period(Session *session, Time since, Time until, Error *error);
/* From the first event that names the job until it is over for good and those who preempted it have
 * started; for an unknown job, all. */
bool session_need_job(Session *session, const char *job, Error *error);
/* The same, with at least the findings that name the job. On failure there is nothing to free. */
bool session_need_job_judged(Session *session, const char *job, CheckResult *checked, Error *error);

/* The steps of session_load, before session_need_all. */
bool session_add_inputs(Session *session, char *const *paths, size_t count, Error *error);
bool session_add_case(Session *session, const char *path, Error *error);
bool session_read(Session *session, Error *error);
/* False once a case file has turned out to be damaged, as fetching text may show. */
bool session_cases_good(const Session *session, Error *error);
/* Adds a word to `retyped`, after `option` if that is not NULL. */
void session_retype(Session *session, const char *option, const char *word);

/* Fetches the text of the wanted lines. */
void session_quote(const Session *session, Quotes *quotes);
/* As output_file_open, but refuses a path that is one of the inputs. */
bool session_output(const Session *session, OutputFile *output, const char *path, Error *error);

/* A time as people type it; docs/debug.md lists the forms. */
bool session_time(const Session *session, const char *text, Time *time, Error *error);
/* The same, with +10m and -10m counted from `now` and not from the history's start and end. */
bool session_time_from(const Session *session, const char *text, Time now, Time *time,
                       Error *error);
