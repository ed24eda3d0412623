/* The files in the folder of a corpus case. */
#pragma once

#include "core/base/error.h"
#include "core/base/text.h"

/* Fails unless the path is an empty folder, or nothing. */
bool folder_is_vacant(const char *path, Error *error);
/* Creates the folders that lead to a file. */
bool folder_make_parents(const char *file, Error *error);
bool file_read_all(const char *path, Text *text, Error *error);
/* Writes the file whole or not at all. */
bool folder_write_file(const char *folder, const char *name, Slice text, Error *error);
