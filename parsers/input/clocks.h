/* The zone and year of each file's stamps, for the loader. A stamp's zone is its own, else --tz,
 * else what the files reveal, else UTC with a warning. */
#pragma once

#include "parsers/input/stitch.h"

typedef struct Clocks Clocks;

Clocks *clocks_create(const Inputs *inputs, const FileRecords *files, const LoadOptions *options,
                      Error *error);
/* After each file: gives slack to those of its in-order events whose stamps have two readings, and
 * that nothing later in the file has settled. */
void clocks_end_file(Clocks *clocks, Event *events, size_t count);
/* After a pass over the files: whether it revealed a zone or year other than the one it assumed. */
bool clocks_learn(Clocks *clocks);
/* Records on each source what was assumed, and warns of guesses and contradictions. */
void clocks_report(const Clocks *clocks, History *history);
void clocks_destroy(Clocks *clocks);

/* The input's own zone, or the one that --tz gives it; NULL if there is neither. */
const char *zone_name_for(const Input *input, const LoadOptions *options);
