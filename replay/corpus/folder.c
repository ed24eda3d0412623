#include "replay/corpus/folder.h"

#include "case/output_file.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

bool folder_is_vacant(const char *path, Error *error) {
    DIR *folder = opendir(path);
    if (!folder)
        return (errno == ENOENT && *path) ||
               FAIL(error, "cannot write a case to '%s': %s", path, strerror(errno));
    const struct dirent *entry = readdir(folder);
    while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0))
        entry = readdir(folder);
    bool vacant = !entry;
    closedir(folder);
    return vacant ||
           FAIL(error, "%s is not empty, and is left as it is\n  name a new folder for the case",
                path);
}

bool folder_make_parents(const char *file, Error *error) {
    char *path = xstrdup(file);
    bool ok = true;
    for (char *slash = path; ok && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        ok = mkdir(path, 0777) == 0 || errno == EEXIST ||
             FAIL(error, "cannot create %s: %s", path, strerror(errno));
    }
    free(path);
    return ok;
}

bool file_read_all(const char *path, Text *text, Error *error) {
    FILE *file = fopen(path, "rbe");
    char block[8192];
    for (size_t got; file && (got = fread(block, 1, sizeof block, file)) > 0;)
        text_add(text, (Slice){block, got});
    bool ok = (file && !ferror(file)) || FAIL(error, "%s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    return ok;
}

bool folder_write_file(const char *folder, const char *name, Slice text, Error *error) {
    Text path = {0};
    text_printf(&path, "%s/%s", folder, name);
    OutputFile output;
    bool ok = output_file_open(&output, text_string(&path), error);
    if (ok) {
        fwrite(text.data, 1, text.length, output.stream);
        ok = output_file_close(&output, true, error);
    }
    vec_free(&path);
    return ok;
}
