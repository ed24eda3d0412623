/* Tries a format file on its samples and on logs, for its author. */
#pragma once

#include "parsers/custom/translator.h"

/* A number of lines, and the first of them. */
typedef struct Tally {
    uint64_t count;
    const char *path;
    uint64_t line;
    const char *text;
    const char *result; /* its events as native lines, or why it gave none; or NULL */
} Tally;

typedef struct RuleTrial {
    VEC(Tally) samples;
    Tally caught, broken;
} RuleTrial;

/* It stays where it was begun. */
typedef struct Trial {
    FormatFile *file;
    bool has_logs;
    uint64_t lines; /* that are not blank */
    uint64_t caught, ignored, unmatched, broken;
    VEC(RuleTrial) rules; /* as in the file */
    VEC(Tally) ignores;   /* likewise */
    VEC(Tally) shapes;    /* lines that nothing matched, by their look; trial_end sorts them */
    Names shape_names;
    Rehearsal rehearsal;
    Arena arena;
} Trial;

/* trial_begin, trial_read for each log, trial_end; at last trial_free. */
void trial_begin(Trial *trial, FormatFile *file);
bool trial_read(Trial *trial, const Input *input, Error *error);
void trial_end(Trial *trial);
void trial_free(Trial *trial);
