/* Finds the symbolic links in an archive whose targets it does not hold, as when a folder of links
 * to logs was packed without following them. */
#pragma once

#include "core/base/names.h"

typedef struct ArchiveLink {
    Name path, target;
} ArchiveLink;

/* All zero is empty. Paths are from the top of the archive. */
typedef struct ArchiveLinks {
    Names paths;
    NameTable is_present; /* This has 1 for each entry, folders included. */
    VEC(ArchiveLink) links;
} ArchiveLinks;

/* `target` is NULL for an entry that is not a symbolic link. */
void archive_links_add(ArchiveLinks *links, Slice path, const char *target);
bool archive_link_dangles(const ArchiveLinks *links, const ArchiveLink *link);
void archive_links_free(ArchiveLinks *links);
