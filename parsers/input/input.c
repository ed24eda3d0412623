#include "parsers/input/input.h"

#include "core/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FOLDER_DEPTH = 40 };

typedef struct FileStream {
    Stream stream;
    int descriptor;
    off_t offset;
} FileStream;

static ssize_t read_file(Stream *stream, char *buffer, size_t size, Error *error) {
    FileStream *file = (FileStream *)stream;
    ssize_t got = pread(file->descriptor, buffer, size, file->offset);
    if (got < 0)
        error_set(error, "%s", strerror(errno));
    else
        file->offset += got;
    return got;
}

static void close_file(Stream *stream) {
    close(((FileStream *)stream)->descriptor);
    free(stream);
}

static Stream *open_file(const Input *input, Error *error) {
    int descriptor = input->descriptor ? dup(input->descriptor)
                                       : open(input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        error_set(error, "%s", strerror(errno));
        return NULL;
    }
    FileStream *file = xmalloc(sizeof *file);
    *file = (FileStream){{read_file, close_file}, descriptor, 0};
    return &file->stream;
}

typedef struct TextStream {
    Stream stream;
    Slice rest;
} TextStream;

static ssize_t read_text(Stream *stream, char *buffer, size_t size, Error *error) {
    Slice *rest = &((TextStream *)stream)->rest;
    size = MIN(size, rest->length);
    if (size)
        memcpy(buffer, rest->data, size);
    *rest = slice_from(*rest, size);
    return (ssize_t)size;
}

static void close_text(Stream *stream) {
    free(stream);
}

static Stream *open_text(const Input *input, Error *error) {
    TextStream *text = xmalloc(sizeof *text);
    *text = (TextStream){{read_text, close_text}, *(const Slice *)input->context};
    return &text->stream;
}

static Input *add(Inputs *inputs, const char *path, bool named, Time modified) {
    Input *input = vec_add(&inputs->files);
    *input = (Input){.path = arena_string(&inputs->arena, path, strlen(path)),
                     .named = named,
                     .modified = modified,
                     .open = open_file};
    return input;
}

void inputs_add_text(Inputs *inputs, const char *path, Slice text) {
    Input *input = add(inputs, path, true, NO_TIME);
    input->open = open_text;
    input->context = arena_copy(&inputs->arena, &text, sizeof text);
}

/* A pipe can be read only once, and evidence is fetched in a second pass, so it is copied. */
static bool add_pipe(Inputs *inputs, const char *path, Error *error) {
    FILE *pipe = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe"),
         *copy = pipe ? tmpfile() : NULL;
    char block[1 << 16];
    for (size_t got; copy && (got = fread(block, 1, sizeof block, pipe)) > 0;)
        fwrite(block, 1, got, copy);
    bool ok = copy && !ferror(pipe) && fflush(copy) == 0 && !ferror(copy);
    if (ok)
        add(inputs, path, true, NO_TIME)->descriptor = dup(fileno(copy));
    else
        error_set(error, "%s: %s", path, strerror(errno));
    if (copy)
        fclose(copy);
    if (pipe && pipe != stdin)
        fclose(pipe);
    return ok;
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool add_folder(Inputs *inputs, const char *folder, int depth, Error *error) {
    struct dirent **entries;
    int count =
        depth < MAX_FOLDER_DEPTH ? scandir(folder, &entries, NULL, by_name) : (errno = ELOOP, -1);
    if (count < 0)
        return FAIL(error, "%s: %s", folder, strerror(errno));
    bool ok = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        Text path = {0};
        text_printf(&path, "%s%s%s", folder, slice_ends(slice_of(folder), "/") ? "" : "/", name);
        struct stat status = {0};
        if (stat(text_string(&path), &status) != 0 || !S_ISDIR(status.st_mode))
            add(inputs, path.items, false, status.st_mtime * SECOND);
        else if (ok && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            ok = add_folder(inputs, path.items, depth + 1, error);
        vec_free(&path);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool inputs_add(Inputs *inputs, const char *path, Error *error) {
    struct stat status;
    if (strcmp(path, "-") == 0)
        return add_pipe(inputs, path, error);
    if (stat(path, &status) != 0)
        return FAIL(error, "%s: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return add_folder(inputs, path, 0, error);
    if (!S_ISREG(status.st_mode))
        return add_pipe(inputs, path, error);
    add(inputs, path, true, status.st_mtime * SECOND);
    return true;
}

bool inputs_include(const Inputs *inputs, const char *path) {
    struct stat target, status;
    if (stat(path, &target) != 0 || !S_ISREG(target.st_mode))
        return false;
    VEC_EACH (input, &inputs->files)
        if (stat(input->path, &status) == 0 && status.st_dev == target.st_dev &&
            status.st_ino == target.st_ino)
            return true;
    return false;
}

void inputs_free(Inputs *inputs) {
    VEC_EACH (input, &inputs->files)
        if (input->descriptor)
            close(input->descriptor);
    vec_free(&inputs->files);
    arena_free(&inputs->arena);
}
