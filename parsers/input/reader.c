#include "parsers/input/reader.h"

enum { BLOCK = 256 << 10, MAX_LINE = 256 << 20 };

struct Reader {
    Stream *stream;
    VEC(char) buffer;
    size_t handed_out;
    bool at_end, failed;
    Error problem;
};

Reader *reader_open(const Input *input, Error *error) {
    Stream *raw = input->open(input, error);
    if (!raw)
        return NULL;
    Reader *reader = xcalloc(1, sizeof *reader);
    reader->stream = stream_unpacked(raw);
    return reader;
}

static void fill(Reader *reader, size_t wanted) {
    vec_reserve(&reader->buffer, wanted);
    while (!reader->at_end && reader->buffer.count < wanted) {
        ssize_t got =
            reader->stream->read(reader->stream, reader->buffer.items + reader->buffer.count,
                                 wanted - reader->buffer.count, &reader->problem);
        reader->buffer.count += got > 0 ? (size_t)got : 0;
        reader->at_end = got <= 0;
        reader->failed = got < 0;
    }
}

bool reader_block(Reader *reader, Slice *block) {
    reader->buffer.count -= reader->handed_out;
    if (reader->handed_out)
        memmove(reader->buffer.items, reader->buffer.items + reader->handed_out,
                reader->buffer.count);
    const char *newline = NULL;
    for (size_t wanted = reader->buffer.count + BLOCK; !newline; wanted *= 2) {
        fill(reader, wanted);
        newline = memrchr(reader->buffer.items, '\n', reader->buffer.count);
        if (!newline && reader->buffer.count > MAX_LINE) {
            error_set(&reader->problem, "a line is longer than %d MiB", MAX_LINE >> 20);
            reader->at_end = reader->failed = true;
        }
        if (reader->at_end)
            break;
    }
    /* After a failure the last line may be cut, and half a line could be misread. */
    bool to_the_end = reader->at_end && !reader->failed;
    reader->handed_out = to_the_end ? reader->buffer.count
                         : newline  ? (size_t)(newline + 1 - reader->buffer.items)
                                    : 0;
    *block = (Slice){reader->buffer.items, reader->handed_out};
    return block->length > 0;
}

const char *reader_problem(const Reader *reader) {
    return reader->failed ? reader->problem.message : NULL;
}

void reader_close(Reader *reader) {
    reader->stream->close(reader->stream);
    vec_free(&reader->buffer);
    free(reader);
}
