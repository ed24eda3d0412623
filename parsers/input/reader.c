#include "parsers/input/reader.h"

#include "parsers/input/clean.h"
#include "parsers/input/stream.h"

enum { HEAD = 64 << 10, BLOCK = 256 << 10, MAX_LINE = 256 << 20 };

struct Reader {
    Stream *stream;
    char *buffer;
    size_t count, capacity;
    size_t used;  /* of the buffer, by the last block */
    Text cleaned; /* the block, if it needed cleaning */
    bool started, at_end, failed, binary, torn;
    char last_words[64];
    Error problem;
};

Reader *reader_open(const Input *input, Error *error) {
    Stream *raw = input->open(input, error);
    if (!raw)
        return NULL;
    Reader *reader = xcalloc(1, sizeof *reader);
    reader->torn = input->torn;
    Slice head;
    Stream *unpacked = stream_unpacked_head(raw, &head);
    reader->at_end = reader->binary = head_is_binary(head);
    reader->stream = stream_decoded(unpacked, head);
    reader->capacity = head.length < STREAM_HEAD ? 2 * STREAM_HEAD : BLOCK;
    reader->buffer = xmalloc(reader->capacity);
    return reader;
}

static void fill(Reader *reader) {
    while (!reader->at_end && reader->count < reader->capacity) {
        ssize_t got = reader->stream->read(reader->stream, reader->buffer + reader->count,
                                           reader->capacity - reader->count, &reader->problem);
        reader->count += got > 0 ? (size_t)got : 0;
        reader->at_end = got <= 0;
        reader->failed = got < 0;
    }
}

/* A log that was truncated under its writer begins with as many NULs as it once had bytes. */
static void squeeze_nuls(Reader *reader) {
    char *out = memchr(reader->buffer, '\0', reader->count);
    if (!out)
        return;
    size_t run = 0;
    for (const char *at = out; at < reader->buffer + reader->count; at++) {
        run = *at ? 0 : run + 1;
        if (run <= NUL_BLOCK)
            *out++ = *at;
    }
    reader->count = (size_t)(out - reader->buffer);
}

/* The buffer is full and holds no newline. */
static void make_room(Reader *reader) {
    squeeze_nuls(reader);
    if (reader->count < reader->capacity / 2)
        return;
    if (reader->capacity >= MAX_LINE) {
        error_set(&reader->problem, "a line is longer than %d MiB", MAX_LINE >> 20);
        reader->at_end = reader->failed = true;
        return;
    }
    reader->capacity *= 2;
    reader->buffer = xrealloc(reader->buffer, reader->capacity);
}

/* Whole lines as they are in the file; empty at the end. */
static Slice next_lines(Reader *reader) {
    reader->count -= reader->used;
    memmove(reader->buffer, reader->buffer + reader->used, reader->count);
    const char *newline;
    for (fill(reader); !(newline = memrchr(reader->buffer, '\n', reader->count)) && !reader->at_end;
         fill(reader))
        make_room(reader);
    /* After a failure the last line may be cut, and half a line could be misread. */
    reader->used = reader->at_end && !reader->failed ? reader->count
                   : newline                         ? (size_t)(newline + 1 - reader->buffer)
                                                     : 0;
    return (Slice){reader->buffer, reader->used};
}

bool reader_block(Reader *reader, Slice *block) {
    size_t least = reader->started ? 1 : HEAD;
    reader->started = true;
    *block = next_lines(reader);
    bool is_all = reader->at_end && reader->used == reader->count;
    if ((block->length < least && !is_all) || !text_is_plain(*block)) {
        reader->cleaned.count = 0;
        do
            reader->torn = text_add_cleaned(&reader->cleaned, *block) || reader->torn;
        while (reader->cleaned.count < least && (*block = next_lines(reader)).length);
        *block = text_slice(&reader->cleaned);
    }
    if (block->length && !slice_ends(*block, "\n")) {
        size_t kept = MIN(block->length, sizeof reader->last_words - 1);
        memcpy(reader->last_words, block->data + block->length - kept, kept);
    }
    return block->length > 0;
}

const char *reader_problem(const Reader *reader) {
    return reader->failed ? reader->problem.message : NULL;
}

ReaderFacts reader_facts(const Reader *reader) {
    return (ReaderFacts){reader->binary, reader->last_words, reader->torn};
}

void reader_close(Reader *reader) {
    reader->stream->close(reader->stream);
    vec_free(&reader->cleaned);
    free(reader->buffer);
    free(reader);
}
