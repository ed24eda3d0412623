/* Sessions whose history is kept as a case file, or put in a database to be queried. */
#pragma once

#include "cli/session.h"

typedef enum KeepOutcome { CASE_CREATED, CASE_EXTENDED, CASE_UNCHANGED } KeepOutcome;

typedef struct Kept {
    KeepOutcome outcome;
    uint64_t lines_before;
    CheckResult checked; /* of every check; the caller frees it, whatever the result */
} Kept;

/* As session_load, with the case file at `path` as one more input if there is one. Then it puts in
 * its place a case file of them all. */
bool session_keep(Session *session, const Invocation *invocation, const char *path, Kept *kept,
                  Error *error);

/* Fills a database in memory, with all but the text of the sources. database_close must follow. */
bool session_tabulate(Session *session, Database *database, Error *error);
