/* Guesses from a log's words which event a line is, and which key a value is. These are only
 * suggestions for a person to confirm. */
#pragma once

#include "core/model/event.h"

/* It says whether the word is one that suggests an event. */
bool event_guess_word(Slice word);
/* It returns false if no word of the text suggests one. */
bool event_guess(Slice text, EventKind *kind);
/* It returns the key of that event which a value with this label may be, or NULL. */
const char *event_guess_key(EventKind kind, Slice label);
