/* Parses every input into facts, each series of files on whichever thread is free. */
#pragma once

#include "parsers/input/streaming.h"
#include "parsers/parser.h"

/* A series, and what was read from it. */
typedef struct ParsedSeries {
    Series series;
    Names names;
    FileRecord *first_file, *end_file;
    uint64_t bytes;
    void *facts[MAX_PARSERS]; /* These are by parser, and NULL where it read nothing. */
    Name *history_names;      /* This is for Import.names. */
} ParsedSeries;
typedef VEC(ParsedSeries) SeriesList;

/* Fills `list` and each file's record and source. It fails only if a --format is unknown or broken;
 * what stops a series is its `failure`. `streaming` may be NULL. */
bool series_parse_all(SeriesList *list, History *history, const Inputs *inputs, FileRecords *files,
                      const LoadOptions *options, Clocks *clocks, Streaming *streaming,
                      Error *error);
void series_free(ParsedSeries *parsed);
