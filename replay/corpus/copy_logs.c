/* Copies the logs of a case into a new corpus case, byte for byte. */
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

static bool copy(const Input *input, const char *path, Error *error) {
    if (access(path, F_OK) == 0)
        return FAIL(error, "%s would get the name of another log in the case\n  rename one of them",
                    input->path);
    OutputFile output;
    if (!folder_make_parents(path, error) || !output_file_open(&output, path, error))
        return false;
    return output_file_close(&output, copy_bytes(input, output.stream, error), error);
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
        ok = copy(&the_case->inputs.files.items[i], text_string(&path), error);
        ++*count;
    }
    vec_free(&path);
    return ok;
}
