#include "case/record/poll_file.h"

#include "core/base/text.h"
#include "parsers/input/poll_stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Where the last whole poll ends. Only the stamps that `record` wrote give a length. */
static size_t whole_length(Slice text) {
    for (size_t end = text.length; end > 0;) {
        const char *newline = memrchr(text.data, '\n', end - 1);
        size_t start = newline ? (size_t)(newline + 1 - text.data) : 0;
        Slice line = {text.data + start, end - start}, count;
        int64_t bytes;
        if (!slice_ends(line, "\n") &&
            memcmp(line.data, POLL_MARK, MIN(line.length, strlen(POLL_MARK))) == 0)
            return start;
        if (slice_starts(line, POLL_MARK)) {
            bool cut = slice_cut(line, " bytes=", NULL, &count) && slice_take_int(&count, &bytes) &&
                       bytes > (int64_t)(text.length - end);
            return cut ? start : text.length;
        }
        end = start;
    }
    return text.length;
}

static bool write_all(int descriptor, Slice text) {
    for (ssize_t written; text.length; text = slice_from(text, (size_t)written))
        if ((written = write(descriptor, text.data, text.length)) < 0)
            return false;
    return true;
}

static bool resume(PollFile *file, size_t size, Error *error) {
    char *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
    if (mapped == MAP_FAILED)
        return FAIL(error, "%s: %s", file->path, strerror(errno));
    Slice text = {mapped, size}, first = text;
    slice_cut(text, "\n", &first, NULL);
    size_t whole = whole_length(text);
    bool is_polls = whole == 0 || poll_stamp_matches(first),
         open_line = whole && mapped[whole - 1] != '\n';
    munmap(mapped, size);
    if (!is_polls)
        return FAIL(
            error,
            "%s:1: this is not a file of polls, and is left as it is\n  record into another file",
            file->path);
    file->dropped = (int64_t)(size - whole);
    if ((file->dropped && ftruncate(file->descriptor, (off_t)whole) != 0) ||
        (open_line && !write_all(file->descriptor, SLICE("\n"))))
        return FAIL(error, "%s: %s", file->path, strerror(errno));
    return true;
}

static bool take_over(PollFile *file, Error *error) {
    struct stat status;
    if (flock(file->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return FAIL(error, "%s: another recorder is writing to it", file->path);
    if (fstat(file->descriptor, &status) != 0)
        return FAIL(error, "%s: %s", file->path, strerror(errno));
    return status.st_size == 0 || resume(file, (size_t)status.st_size, error);
}

bool poll_file_open(PollFile *file, const char *path, Error *error) {
    *file = (PollFile){path, STDOUT_FILENO};
    if (strcmp(path, "-") == 0)
        return true;
    struct stat status;
    file->regular = stat(path, &status) != 0 || S_ISREG(status.st_mode);
    file->descriptor =
        open(path, (file->regular ? O_RDWR | O_CREAT : O_WRONLY) | O_APPEND | O_CLOEXEC, 0666);
    if (file->descriptor < 0)
        return FAIL(error, "%s: %s", path, strerror(errno));
    if (!file->regular || take_over(file, error))
        return true;
    poll_file_close(file);
    return false;
}

/* In local time with its offset, as the commands' own stamps are local and give none. */
static void add_stamp(Text *text, Time time) {
    time_t seconds = (time_t)(time / SECOND);
    struct tm local = {0};
    localtime_r(&seconds, &local);
    long minutes = local.tm_gmtoff / 60;
    text_printf(text, POLL_MARK "%.23s%c%02ld:%02ld", time_iso(time + minutes * MINUTE).text,
                minutes < 0 ? '-' : '+', labs(minutes) / 60, labs(minutes) % 60);
}

bool poll_file_append(PollFile *file, Time time, Duration took, Slice output, Error *error) {
    bool open_line = output.length && !slice_ends(output, "\n");
    Text poll = {0};
    add_stamp(&poll, time);
    text_printf(&poll, " took_ms=%lld bytes=%zu\n", (long long)took, output.length + open_line);
    text_add(&poll, output);
    text_add_string(&poll, open_line ? "\n" : "");
    off_t before = file->regular ? lseek(file->descriptor, 0, SEEK_END) : -1;
    bool ok = write_all(file->descriptor, text_slice(&poll)) &&
              (!file->regular || fdatasync(file->descriptor) == 0);
    if (!ok) {
        const char *cause = strerror(errno);
        bool whole = before >= 0 && ftruncate(file->descriptor, before) == 0;
        error_set(error, "%s: %s%s", file->path, cause,
                  whole ? "\n  the polls before this one are whole" : "");
    }
    vec_free(&poll);
    return ok;
}

void poll_file_close(PollFile *file) {
    if (strcmp(file->path, "-") != 0)
        close(file->descriptor);
}
