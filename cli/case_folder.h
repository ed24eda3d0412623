/* The files in the folder of a corpus case. */
#pragma once

#include "core/base/error.h"
#include "core/base/text.h"

/* Fails unless the path is an empty folder, or nothing. */
bool case_folder_is_vacant(const char *path, Error *error);
/* Creates the folders that lead to a file. */
bool case_folder_make_way(const char *file, Error *error);
bool case_folder_read(const char *path, Text *text, Error *error);
/* Writes the file whole or not at all. */
bool case_folder_write(const char *folder, const char *name, Slice text, Error *error);
