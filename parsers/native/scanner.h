/* A quick reader for the usual line of the text form: a time with milliseconds and Z, single
 * spaces, known keys and no quotes. It works on eight bytes at a time. It declines any other line,
 * and any line that is wrong, so that the general reader alone defines the format and words the
 * errors. */
#pragma once

#include "core/model/event_keys.h"

typedef struct Scanner Scanner;

Scanner *scanner_create(void);
void scanner_destroy(Scanner *scanner);

/* Fills the draft from the line at the front of `block`, and moves past it. Also declines a line
 * stamped before `earliest`, and one within a few bytes of the block's end. */
bool scanner_take_line(Scanner *scanner, Slice *block, Time earliest, EventDraft *draft);
