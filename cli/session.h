/* What most commands start with: the common options, and the history behind the inputs. */
#pragma once

#include "cli/command.h"
#include "core/base/output_file.h"
#include "core/base/text.h"
#include "core/model/quotes.h"
#include "parsers/input/load.h"
#include "replay/checks/judge.h"

/* Points into itself, so it stays where it was opened. */
typedef struct Session {
    Names names;
    Inputs inputs;
    History history;
    LoadOptions load;
    JudgeOptions judge;
    Text retyped; /* the inputs, with the options that say how to read them, for "next:" lines */
} Session;

/* Reads the common options and loads every argument; warnings go to standard error.
 * session_close must follow, whether or not it succeeds. */
bool session_open(Session *session, const Invocation *invocation, Error *error);
/* The two halves of session_open. */
bool session_configure(Session *session, const Invocation *invocation, Error *error);
bool session_load(Session *session, char *const *paths, size_t count, Error *error);
void session_close(Session *session);

/* Opens a session, runs `body` in it, closes it, and returns the exit status. */
int session_run(const Invocation *invocation, Error *error,
                int (*body)(Session *session, const Invocation *invocation, Error *error));

/* Fetches the text of the wanted lines. */
void session_quote(const Session *session, Quotes *quotes);
/* As output_file_open, but refuses a path that is one of the inputs. */
bool session_output(const Session *session, OutputFile *output, const char *path, Error *error);

/* A time as people type it; docs/commands.md lists the forms. */
bool session_time(const Session *session, const char *text, Time *time, Error *error);
