#include "case/output_file.h"

#include "core/base/text.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static FILE *open_temporary(OutputFile *output) {
    Text name = {0};
    text_printf(&name, "%s.%ld.part", output->path, (long)getpid());
    FILE *stream = fopen(text_string(&name), "wxe");
    if (stream)
        output->temporary = name.items;
    else
        vec_free(&name);
    return stream;
}

bool output_file_open(OutputFile *output, const char *path, Error *error) {
    /* Resolved, so that the rename replaces a link's target and not the link. */
    char *resolved = realpath(path, NULL);
    *output = (OutputFile){.path = resolved ? resolved : xstrdup(path)};
    struct stat status;
    if (strcmp(path, "-") == 0)
        output->stream = stdout;
    else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        output->stream = fopen(path, "we");
    else
        output->stream = open_temporary(output);
    if (output->stream)
        return true;
    error_set(error, "%s: cannot write: %s", path, strerror(errno));
    return output_file_close(output, false, error);
}

static bool commit(const OutputFile *output, Error *error) {
    bool ok = fflush(output->stream) == 0 && !ferror(output->stream);
    if (ok && output->temporary)
        ok = fsync(fileno(output->stream)) == 0 && rename(output->temporary, output->path) == 0;
    return ok || FAIL(error, "%s: cannot write: %s", output->path, strerror(errno));
}

bool output_file_close(OutputFile *output, bool complete, Error *error) {
    bool ok = complete && commit(output, error);
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->temporary && !ok)
        unlink(output->temporary);
    free(output->temporary);
    free(output->path);
    return ok;
}
