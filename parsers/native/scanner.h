/* A quick reader for the usual line of the text form: a time with milliseconds and Z, single
 * spaces, known keys and no quotes. It works on sixteen bytes at a time. It declines any other
 * line, and any line that is wrong, so that the general reader alone defines the format and words
 * the errors. */
#pragma once

#include "core/model/event_keys.h"
#include "parsers/input/format.h"

typedef struct Scanner Scanner;

/* `head_length` is that of the file's first block. A short file gets smaller caches. */
Scanner *scanner_create(size_t head_length);
void scanner_destroy(Scanner *scanner);

/* Emits the lines at the front of the current block, until it declines one or the series has
 * `enough` events. It also declines a line stamped before the last, and one within a few bytes of
 * the block's end. The draft supplies the names and the arenas. */
void scanner_take_lines(Scanner *scanner, Reading *reading, EventDraft *draft, size_t enough);
