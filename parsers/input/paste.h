/* What a paste from a terminal, or a person, puts around the data. Parsers may still read a prompt
 * for what it says; these only keep such lines from being counted as malformed. */
#pragma once

#include "core/base/slice.h"

/* A shell prompt with or without its command, a banner of `script` or `tail`, or a code fence. */
bool line_is_prompt(Slice line);

/* Bit n - 1 is set if line n could be part of a title: words, above anything that looks like data.
 */
uint32_t head_title_lines(Slice head);
