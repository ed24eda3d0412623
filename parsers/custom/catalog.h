/* The format files in reach of one load, and which of them suits an input. */
#pragma once

#include "parsers/custom/format_file.h"

/* Where two format files suit an input, the later origin wins. */
typedef enum FormatOrigin {
    FROM_BUILD,
    FROM_CONFIG,
    FROM_OPTION,
    FROM_CASE,
    FROM_INPUT
} FormatOrigin;

typedef struct CatalogEntry {
    FormatOrigin origin;
    const char *path;
    FormatFile *file;    /* NULL if it is broken */
    const char *problem; /* "path:line: cause" if it is */
} CatalogEntry;

typedef struct Catalog {
    VEC(CatalogEntry) entries;
    const char *case_folder, *case_format; /* the latest answer of catalog_case_format */
    Arena arena;
} Catalog;

/* Begins with the built-in files, then those of the user's config folder in order of name. */
void catalog_open(Catalog *catalog);
/* A compiled file keeps its latest match, so each thread needs a catalog of its own. */
void catalog_copy(Catalog *copy, const Catalog *catalog);
void catalog_close(Catalog *catalog);
/* Appends that folder's path; false if the environment names no home. */
bool catalog_config_folder(Text *path);

/* These compile a file only once. The entry holds until the next is added. */
const CatalogEntry *catalog_add_path(Catalog *catalog, const char *path, FormatOrigin origin);
const CatalogEntry *catalog_add_text(Catalog *catalog, const char *path, const char *text);
/* Among the built-in and configured ones, the latter first; NULL if there is none. */
FormatFile *catalog_find(const Catalog *catalog, const char *name);

/* The `format` in the case.yaml beside the logs/ folder that holds `path`: a name, a format file's
 * path, or NULL. A case.yaml that cannot be read is added as a broken entry. */
const char *catalog_case_format(Catalog *catalog, const char *path);

/* Whether a word given as a format is a file's path, and not a name. */
bool is_format_path(const char *word);

/* How many of a file's first lines a format can read. */
typedef struct FormatFit {
    int lines;
    int known; /* that match a rule or `detect` */
    int ignored;
    int stamped; /* of any of them, those that bear its time */
} FormatFit;

FormatFit format_file_fit(FormatFile *file, Slice head);
