/* A user's PCRE2 pattern, compiled for bytes, with limits on the work that one match may take. */
#pragma once

#include "core/base/error.h"
#include "core/base/slice.h"

typedef struct Pattern Pattern;

typedef enum Match { MATCH_NONE, MATCH_FOUND, MATCH_TOO_COSTLY } Match;

/* NULL after setting the error. */
Pattern *pattern_compile(const char *text, Error *error);
void pattern_destroy(Pattern *pattern);

/* Looks anywhere in the line. The groups hold until this pattern's next search. */
Match pattern_search(Pattern *pattern, Slice line);
/* Empty if the group took no part in the match. */
Slice pattern_group(const Pattern *pattern, int group);

/* The group with that name, or 0. */
int pattern_find_group(const Pattern *pattern, Slice name);
/* The name of the `index`th named group, or NULL after the last. */
const char *pattern_group_name(const Pattern *pattern, size_t index);
