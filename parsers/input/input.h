/* The files behind the command line's inputs. Each can be read any number of times. */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"
#include "core/base/slice.h"
#include "core/base/timestamp.h"

#include <sys/types.h>

/* Bytes from somewhere. `read` returns 0 at the end, and -1 after setting the error. */
typedef struct Stream Stream;
struct Stream {
    ssize_t (*read)(Stream *stream, char *buffer, size_t size, Error *error);
    void (*close)(Stream *stream);
};

typedef struct Input Input;
struct Input {
    const char *path; /* as results show it */
    bool named;       /* given on the command line, so a failure to use it is an error */
    Time modified;    /* NO_TIME if unknown */
    /* Set where an input brings its own settings, as one kept in a case file does. */
    const char *zone, *format;
    const char *format_text; /* of the format file to read it by; it overrides `format` */
    int year;
    Stream *(*open)(const Input *input, Error *error); /* the bytes as stored, perhaps compressed */
    void *context;                                     /* for `open` */
    int descriptor;                                    /* of the copy of a pipe; otherwise 0 */
};

/* All zero is empty. */
typedef struct Inputs {
    VEC(Input) files;
    Arena arena;
} Inputs;

/* Adds a file, everything below a folder in order of name, or "-". */
bool inputs_add(Inputs *inputs, const char *path, Error *error);
/* Adds text that is in memory and outlives the inputs. */
void inputs_add_text(Inputs *inputs, const char *path, Slice text);
/* Whether writing to `path` would overwrite one of the inputs. */
bool inputs_include(const Inputs *inputs, const char *path);
void inputs_free(Inputs *inputs);

/* Unpacks `raw` if its first bytes say that it is compressed. Takes it over either way. */
Stream *stream_unpacked(Stream *raw);
