/* A file that appears whole or not at all: it is written beside its path, then renamed. */
#pragma once

#include "core/base/error.h"

#include <stdio.h>

typedef struct OutputFile {
    FILE *stream;
    char *path;
    char *temporary; /* NULL for "-" (standard output), a pipe or a device */
} OutputFile;

/* On success, one of the other two must follow. */
bool output_file_open(OutputFile *output, const char *path, Error *error);
bool output_file_commit(OutputFile *output, Error *error);
void output_file_abandon(OutputFile *output);
