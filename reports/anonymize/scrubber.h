/* Replaces whatever may be private in a line of text. It works from what is known to be harmless:
 * a line can name an account, a host or a project that no parser has ever looked at. */
#pragma once

#include "core/base/names.h"
#include "core/base/text.h"

typedef enum AliasKind {
    ALIAS_HOST,
    ALIAS_USER,
    ALIAS_NAME,  /* of a job */
    ALIAS_CLASS, /* a QOS, queue or partition */
    ALIAS_PATH,
    ALIAS_ADDRESS,
    ALIAS_ID,   /* an unknown word with a digit in it, or a uid */
    ALIAS_WORD, /* any other unknown word */
    ALIAS_KIND_COUNT
} AliasKind;

typedef struct Aliases {
    Names texts;
    NameTable alias_of; /* both are in `texts` */
} Aliases;

typedef struct Scrubber {
    Names vocabulary;
    Aliases known; /* looked for in all text */
    Aliases met;   /* what was hidden on the way */
    size_t longest_known;
    uint32_t counts[ALIAS_KIND_COUNT];
} Scrubber;

Scrubber scrubber_create(void);
void scrubber_free(Scrubber *scrubber);

/* The name's pseudonym, which from now on replaces it in text. It lasts as long as the scrubber. */
Slice scrubber_name(Scrubber *scrubber, AliasKind kind, Slice name);
/* Another spelling that stands for `alias`, unless it stands for something already. */
void scrubber_spelling(Scrubber *scrubber, Slice spelling, Slice alias);
/* The same pseudonym for the same text, without looking for that text elsewhere. */
Slice scrubber_hide(Scrubber *scrubber, AliasKind kind, Slice text);
/* Whether it is a single word of the vocabulary, or a number. */
bool scrubber_is_plain(const Scrubber *scrubber, Slice name);

/* Both append. In a sentence or an id, a job that is named "running" leaves that word alone. */
void scrub_log_line(Scrubber *scrubber, Text *out, Slice line);
void scrub_sentence(Scrubber *scrubber, Text *out, Slice sentence);

/* An empty slice for a name that is not known. */
Slice scrubber_lookup(const Scrubber *scrubber, Slice name);
