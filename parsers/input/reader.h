/* An input as clean text, in blocks of whole lines: unpacked, in UTF-8, and without what clean.h
 * removes. Every reader of one input sees the same lines. */
#pragma once

#include "core/model/quotes.h"
#include "parsers/input/input.h"

typedef struct Reader Reader;

/* NULL after setting the error to the cause, without the path. */
Reader *reader_open(const Input *input, Error *error);
/* This one leaves out what redact.h does. It is for text that is kept, or compared with kept text.
 */
Reader *reader_open_redacted(const Input *input, Error *error);
/* The next block, valid until the next call; false at the end. The first is the whole file or at
 * least 64 KiB of it. A block ends in a newline unless it ends the file. */
bool reader_block(Reader *reader, Slice *block);
/* Why reading stopped before the file's end, or NULL. */
const char *reader_problem(const Reader *reader);

/* What the blocks so far have shown. */
typedef struct ReaderFacts {
    bool binary;            /* it is not text, so it has no blocks */
    const char *last_words; /* the end of a last line that has no newline; otherwise "" */
    bool torn;              /* a block of NULs lies inside a line */
} ReaderFacts;

ReaderFacts reader_facts(const Reader *reader);
void reader_close(Reader *reader);

/* Fetches the wanted lines. Source n is input n - 1. */
void quotes_fetch(Quotes *quotes, const Inputs *inputs);
