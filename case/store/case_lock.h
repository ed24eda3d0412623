/* The right to replace a case file. The new one is written beside it, as PATH.ingesting, and
 * renamed into place, so the case file is at every moment the old one or the new one, whole. That
 * file is also the lock: a second ingest waits for it, and takes over one that a killed ingest
 * left. On a file system without locks only the ingest that created it may go on. */
#pragma once

#include "core/base/error.h"

typedef struct CaseLock {
    char *path;     /* with links resolved */
    char *new_path; /* empty at first */
    const char *shown_path;
    int descriptor; /* -1 if the lock is not held */
} CaseLock;

/* Waits for it, if it must, after calling `on_wait`. case_lock_release must follow either way. */
bool case_lock_take(CaseLock *lock, const char *path, void (*on_wait)(const char *path),
                    Error *error);
/* Starts putting what has been written on the disk, so that less is left for the commit. */
void case_lock_flush(const CaseLock *lock);
/* Puts the new file in place. */
bool case_lock_commit(CaseLock *lock, Error *error);
/* Removes the new file if it was not committed. A lock that is all zero is left alone. */
void case_lock_release(CaseLock *lock);

bool is_same_file(const char *path, const char *other);
