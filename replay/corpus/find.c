/* Finds the cases below a folder. */
#include "replay/corpus/corpus.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

typedef struct Search {
    Corpus *corpus;
    Text path;
    size_t name_start; /* in `path` */
    Map seen;          /* folders, so that links give no case twice, and no loop */
} Search;

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static bool lists(struct dirent *const *entries, int count, const char *name) {
    for (int i = 0; i < count; i++)
        if (strcmp(entries[i]->d_name, name) == 0)
            return true;
    return false;
}

static void add_case(Search *search) {
    const char *folder =
        arena_string(&search->corpus->arena, search->path.items, search->path.count);
    bool is_below = search->name_start < search->path.count;
    vec_push(&search->corpus->cases,
             (CaseOutcome){folder, is_below ? folder + search->name_start : folder});
}

static bool search_folder(Search *search, Error *error);

static bool search_child(Search *search, const char *name, Error *error) {
    size_t length = search->path.count;
    text_printf(&search->path, "/%s", name);
    struct stat status;
    bool ok = true;
    if (stat(text_string(&search->path), &status) != 0)
        ok = errno == ENOENT || errno == ELOOP ||
             FAIL(error, "%s: %s", search->path.items, strerror(errno));
    else if (S_ISDIR(status.st_mode))
        ok = search_folder(search, error);
    search->path.count = length;
    return ok;
}

static bool is_seen(Search *search) {
    struct stat status;
    return stat(text_string(&search->path), &status) == 0 &&
           (*map_slot(&search->seen, status.st_ino + status.st_dev * 0x9e3779b97f4a7c15U))++;
}

static bool search_folder(Search *search, Error *error) {
    if (is_seen(search))
        return true;
    struct dirent **entries;
    int count = scandir(text_string(&search->path), &entries, is_visible, by_name);
    if (count < 0)
        return FAIL(error, "%s: %s", search->path.items, strerror(errno));
    bool is_case = lists(entries, count, "case.yaml"), ok = true;
    if (is_case)
        add_case(search);
    for (int i = 0; i < count; i++) {
        bool is_logs = strcmp(entries[i]->d_name, "logs") == 0;
        size_t found = search->corpus->cases.count;
        if (ok && !(is_case && is_logs))
            ok = search_child(search, entries[i]->d_name, error);
        if (ok && is_logs && !is_case && found == search->corpus->cases.count)
            search->corpus->options.notifier->warn(
                "%s has logs/ but no case.yaml, so it is not run", text_string(&search->path));
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static bool search_root(Search *search, const char *folder, bool alone, Error *error) {
    Slice path = slice_of(folder);
    while (path.length > 1 && slice_ends(path, "/"))
        path.length--;
    search->path.count = 0;
    text_add(&search->path, path);
    search->name_start = alone ? path.length + 1 : 0;
    return search_folder(search, error);
}

/* The cases are dealt out in turn, since those of like size tend to lie together. */
static void keep_shard(Corpus *corpus) {
    size_t kept = 0;
    for (size_t i = corpus->shard - 1; i < corpus->cases.count; i += corpus->shards)
        corpus->cases.items[kept++] = corpus->cases.items[i];
    corpus->cases.count = kept;
}

bool corpus_find(Corpus *corpus, char *const *folders, size_t count, Error *error) {
    Search search = {corpus};
    bool ok = count || FAIL(error, "no folder was given\n  usage: leasetrace corpus DIR...");
    for (size_t i = 0; ok && i < count; i++) {
        size_t found = corpus->cases.count;
        ok = search_root(&search, folders[i], count == 1, error) &&
             (corpus->cases.count > found ||
              FAIL(error,
                   "%s has no %scase: no folder in it has a case.yaml\n"
                   "  make one with: leasetrace corpus add -o DIR LOGS",
                   folders[i], found ? "further " : ""));
    }
    if (corpus->shards)
        keep_shard(corpus);
    vec_free(&search.path);
    map_free(&search.seen);
    return ok;
}

void corpus_free(Corpus *corpus) {
    VEC_EACH (outcome, &corpus->cases)
        outcome_free(outcome);
    vec_free(&corpus->cases);
    arena_free(&corpus->arena);
}
