/* Guesses the layout of a log's stamps, and where in a line they stand. It cannot tell a day from a
 * month where both are 12 or less, and then takes the day to come first. */
#pragma once

#include "parsers/custom/json_line.h"

typedef enum StampPlace { STAMP_AT_START, STAMP_IN_LINE, STAMP_IN_JSON } StampPlace;

typedef struct StampGuess {
    const char *layout; /* NULL if no stamp was found */
    StampPlace place;
    const char *field; /* with STAMP_IN_JSON */
    bool has_zone;
    Text time_at; /* with STAMP_IN_LINE: the pattern that finds it */
} StampGuess;

/* It takes the layout and place that fit the most of these lines. */
StampGuess stamp_guess(Slice lines, JsonLine *json);
/* It says whether the line, which `json` has been given, bears such a stamp. It drops from the line
 * all up to the end of a stamp in its text. */
bool stamp_guess_take(const StampGuess *guess, JsonLine *json, Slice *line);
