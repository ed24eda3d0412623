/* Copies the logs of a case into a new corpus case, byte for byte unless they may hold secrets. */
#include "parsers/input/reader.h"
#include "parsers/input/redact.h"
#include "replay/corpus/corpus.h"
#include "replay/corpus/folder.h"

#include <unistd.h>

static bool was_read(const Source *source) {
    return source->format && (!source->problem || source->cut);
}

/* The length of the folders that lead to every log. */
static size_t shared_length(const History *history) {
    const char *first = NULL;
    size_t length = SIZE_MAX;
    VEC_EACH (source, &history->sources) {
        if (!was_read(source))
            continue;
        first = first ? first : source->path;
        size_t shared = 0;
        for (size_t i = 0; i < length && first[i] && first[i] == source->path[i]; i++)
            shared = first[i] == '/' ? i + 1 : shared;
        length = shared;
    }
    return length;
}

/* The name may come from an archive, so nothing in it may lead out of the folder. */
static void add_safe_name(Text *path, const char *name) {
    Slice rest = slice_of(strcmp(name, "-") == 0 ? "stdin.log" : name);
    for (Slice part; slice_take_field(&rest, '/', &part);)
        if (part.length && !slice_is(part, ".") && !slice_is(part, "..")) {
            text_add_char(path, '/');
            text_add(path, part);
        }
}

static bool copy_bytes(const Input *input, FILE *file, Error *error) {
    Error cause;
    Stream *stream = input->open(input, &cause);
    char block[1 << 16];
    ssize_t got = -1;
    while (stream && (got = stream->read(stream, block, sizeof block, &cause)) > 0)
        fwrite(block, 1, (size_t)got, file);
    if (stream)
        stream->close(stream);
    return got == 0 || FAIL(error, "%s: %s", input->path, cause.message);
}

static bool copy_redacted(const Input *input, FILE *file, Error *error) {
    Error cause;
    Reader *reader = reader_open_redacted(input, &cause);
    if (!reader)
        return FAIL(error, "%s: %s", input->path, cause.message);
    for (Slice block; reader_block(reader, &block);)
        fwrite(block.data, 1, block.length, file);
    reader_close(reader);
    return true;
}

static bool may_hold_secrets(const Input *input) {
    Error reported_by_the_copy;
    Reader *reader = reader_open(input, &reported_by_the_copy);
    Slice head;
    bool may = reader && reader_block(reader, &head) && head_may_hold_secrets(head);
    if (reader)
        reader_close(reader);
    return may;
}

/* A redacted copy is no longer compressed. */
static void drop_compression_suffix(Text *path) {
    static const char *const SUFFIXES[] = {".gz", ".zst", ".xz", ".bz2"};
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++)
        if (slice_ends(text_slice(path), SUFFIXES[i]))
            path->count -= strlen(SUFFIXES[i]);
}

static bool copy(const Input *input, Text *name, Error *error) {
    bool redacts = may_hold_secrets(input);
    if (redacts)
        drop_compression_suffix(name);
    const char *path = text_string(name);
    if (access(path, F_OK) == 0)
        return FAIL(error, "%s would get the name of another log in the case\n  rename one of them",
                    input->path);
    OutputFile output;
    if (!folder_make_parents(path, error) || !output_file_open(&output, path, error))
        return false;
    bool ok = (redacts ? copy_redacted : copy_bytes)(input, output.stream, error);
    return output_file_close(&output, ok, error);
}

bool corpus_copy_logs(const Case *the_case, const char *folder, size_t *count, Error *error) {
    size_t shared = shared_length(&the_case->history);
    Text path = {0};
    bool ok = true;
    *count = 0;
    for (size_t i = 0; ok && i < the_case->history.sources.count; i++) {
        const Source *source = &the_case->history.sources.items[i];
        if (!was_read(source))
            continue;
        path.count = 0;
        text_printf(&path, "%s/logs", folder);
        add_safe_name(&path, source->path + shared);
        ok = copy(&the_case->inputs.files.items[i], &path, error);
        ++*count;
    }
    vec_free(&path);
    return ok;
}
