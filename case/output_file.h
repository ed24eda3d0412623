/* A file that appears whole or not at all: it is written beside its path, then renamed. */
#pragma once

#include "core/base/error.h"

#include <stdio.h>

typedef struct OutputFile {
    FILE *stream;
    char *path;
    char *temporary; /* NULL for "-" (standard output), a pipe or a device */
} OutputFile;

/* On success, output_file_close must follow. */
bool output_file_open(OutputFile *output, const char *path, Error *error);
/* Puts the file in place if it is `complete`, and otherwise drops it and returns false. */
bool output_file_close(OutputFile *output, bool complete, Error *error);
