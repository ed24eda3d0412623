/* The parts of the `corpus` command. */
#pragma once

#include "cli/session.h"
#include "reports/corpus/corpus_report.h"

/* Adds a case for each case.yaml below the folders, in order of path. Fails if there is none. */
bool corpus_find(CorpusReport *report, char *const *folders, size_t count, Arena *arena,
                 Error *error);

/* Opens a session on a case's logs, with its settings, and the invocation's options where it has
 * none. session_close must follow, whether or not it succeeds. */
bool case_session_open(Session *session, Case *the_case, const Invocation *invocation,
                       Error *error);
/* Replays what the session has loaded, and adds the result to the outcome. */
bool case_replay(Session *session, const Invocation *invocation, CaseOutcome *outcome,
                 Error *error);
/* Runs one case, and with --update rewrites its case.yaml. */
void case_run(CaseOutcome *outcome, const Invocation *invocation);

/* Gives case_run each case, in up to `most` processes at once, so that one that crashes takes no
 * other with it. `finished` is called for each in order, as soon as it and those before are over.
 */
bool corpus_run_cases(CorpusReport *report, const Invocation *invocation, size_t most,
                      void (*finished)(const CorpusReport *report, const CaseOutcome *outcome,
                                       const Invocation *invocation),
                      Error *error);

/* `corpus add`, whose invocation has only the inputs as arguments. Returns the exit status. */
int corpus_add(const Invocation *invocation, Error *error);
/* Copies the logs that the session could read into FOLDER/logs, and counts them. */
bool corpus_copy_logs(const Session *session, const char *folder, size_t *count, Error *error);
