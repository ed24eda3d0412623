/* libarchive as a Stream: it reads from one, and gives the data of its current entry as another. */
#pragma once

#include "parsers/input/stream.h"

#include <archive.h>

typedef struct ArchiveStream {
    Stream stream; /* closing it closes `raw` too */
    Stream *raw;
    const char *name; /* of the format, for messages */
    struct archive *archive;
    bool opened, failed;
    bool is_streamed;         /* the latest entry is a zip's, and did not give its length */
    bool drained, raw_failed; /* of `raw` */
    Error raw_error;
    char buffer[1 << 16];
} ArchiveStream;

/* `name` is "tar", "zip", "xz" or "bzip2". */
ArchiveStream *archive_stream_create(Stream *raw, const char *name);
/* The next entry. NULL at the end, or with `failed` and the error set. */
struct archive_entry *archive_stream_next(ArchiveStream *stream, Error *error);
