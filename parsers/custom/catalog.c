#include "parsers/custom/catalog.h"

#include "parsers/custom/translator.h"

#include <dirent.h>
#include <unistd.h>

enum { LINES_TRIED = 500 };

/* parsers/formats/NAME.yaml, one after another. Each begins with a line of three dashes. */
static const unsigned char BUILT_IN[] = {
#include "generated/built_in_formats.inc"
    0};

static const char *keep(Catalog *catalog, const char *text) {
    return arena_string(&catalog->arena, text, strlen(text));
}

static const CatalogEntry *add(Catalog *catalog, FormatOrigin origin, const char *path,
                               FormatFile *file, const Error *error) {
    if (file)
        file->built_in = origin == FROM_BUILD;
    vec_push(&catalog->entries, (CatalogEntry){origin, keep(catalog, path), file,
                                               file ? NULL : keep(catalog, error->message)});
    return &catalog->entries.items[catalog->entries.count - 1];
}

const CatalogEntry *catalog_add_path(Catalog *catalog, const char *path, FormatOrigin origin) {
    VEC_EACH (entry, &catalog->entries)
        if (entry->origin == origin && strcmp(entry->path, path) == 0)
            return entry;
    Error error;
    return add(catalog, origin, path, format_file_open(path, &error), &error);
}

const CatalogEntry *catalog_add_text(Catalog *catalog, const char *path, const char *text) {
    VEC_EACH (entry, &catalog->entries) {
        bool same =
            entry->file ? strcmp(entry->file->text, text) == 0 : strcmp(entry->path, path) == 0;
        if (entry->origin == FROM_INPUT && same)
            return entry;
    }
    Error error;
    return add(catalog, FROM_INPUT, path, format_file_compile(path, slice_of(text), &error),
               &error);
}

static void add_built_in(Catalog *catalog) {
    Error error;
    for (Slice rest = slice_of((const char *)BUILT_IN), text; rest.length;) {
        if (!slice_cut(rest, "\n---\n", &text, &rest)) {
            text = rest;
            rest.length = 0;
        }
        add(catalog, FROM_BUILD, "built-in", format_file_compile("built-in", text, &error), &error);
    }
}

bool catalog_config_folder(Text *path) {
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (config && *config == '/')
        text_printf(path, "%s/leasetrace/formats", config);
    else if (home && *home)
        text_printf(path, "%s/.config/leasetrace/formats", home);
    return path->count > 0;
}

bool is_format_path(const char *word) {
    return strpbrk(word, "/.");
}

static int is_yaml(const struct dirent *entry) {
    Slice name = slice_of(entry->d_name);
    return !slice_starts(name, ".") && (slice_ends(name, ".yaml") || slice_ends(name, ".yml"));
}

static void add_configured(Catalog *catalog) {
    Text path = {0};
    struct dirent **entries = NULL;
    int count = catalog_config_folder(&path)
                    ? scandir(text_string(&path), &entries, is_yaml, alphasort)
                    : 0;
    size_t folder_length = path.count;
    for (int i = 0; i < count; i++) {
        path.count = folder_length;
        text_printf(&path, "/%s", entries[i]->d_name);
        catalog_add_path(catalog, text_string(&path), FROM_CONFIG);
        free(entries[i]);
    }
    free(entries);
    vec_free(&path);
}

void catalog_open(Catalog *catalog) {
    *catalog = (Catalog){0};
    add_built_in(catalog);
    add_configured(catalog);
}

void catalog_close(Catalog *catalog) {
    VEC_EACH (entry, &catalog->entries)
        if (entry->file)
            format_file_destroy(entry->file);
    vec_free(&catalog->entries);
    arena_free(&catalog->arena);
}

FormatFile *catalog_find(const Catalog *catalog, const char *name) {
    FormatFile *found = NULL;
    VEC_EACH (entry, &catalog->entries)
        if (entry->origin <= FROM_CONFIG && entry->file &&
            strcmp(entry->file->format.name, name) == 0)
            found = entry->file;
    return found;
}

/* What comes before the last logs/ in the path: nothing, or a folder with its slash. */
static bool find_case_folder(const char *path, Text *folder) {
    const char *found = NULL;
    for (const char *at = path; (at = strstr(at, "logs/")); at++)
        found = at == path || at[-1] == '/' ? at : found;
    if (found)
        text_add(folder, (Slice){path, (size_t)(found - path)});
    return found;
}

static const char *read_case_format(Catalog *catalog, const char *folder) {
    Text path = {0};
    text_printf(&path, "%scase.yaml", folder);
    YamlFile yaml;
    Error error;
    const char *format = NULL;
    bool ok = access(text_string(&path), F_OK) != 0;
    if (!ok && yaml_file_open(&yaml, path.items, &error)) {
        const yaml_node_t *node = yaml_get(&yaml, yaml.root, "format");
        const char *word = yaml_text(node);
        ok = !node || word ||
             yaml_fail(&yaml, node, &error, "format takes one name, or one format file");
        Text full = {0};
        if (word) {
            text_printf(&full, "%s%s", is_format_path(word) && *word != '/' ? folder : "", word);
            format = keep(catalog, text_string(&full));
        }
        vec_free(&full);
        yaml_file_close(&yaml);
    }
    if (!ok)
        add(catalog, FROM_CASE, path.items, NULL, &error);
    vec_free(&path);
    return format;
}

const char *catalog_case_format(Catalog *catalog, const char *path) {
    Text folder = {0};
    bool found = find_case_folder(path, &folder);
    char *absolute = found ? NULL : realpath(path, NULL);
    found = found || (absolute && find_case_folder(absolute, &folder));
    if (found &&
        (!catalog->case_folder || strcmp(catalog->case_folder, text_string(&folder)) != 0)) {
        catalog->case_folder = keep(catalog, text_string(&folder));
        catalog->case_format = read_case_format(catalog, catalog->case_folder);
    }
    free(absolute);
    vec_free(&folder);
    return found ? catalog->case_format : NULL;
}

FormatFit format_file_fit(FormatFile *file, Slice head) {
    FormatFit fit = {0};
    Translator *translator = translator_create(file, NULL);
    Civil civil;
    head = slice_first(head, 64 << 10);
    for (Slice line; fit.lines < LINES_TRIED && slice_take_field(&head, '\n', &line);) {
        line = slice_trim(line);
        if (!line.length)
            continue;
        LineOutcome outcome = translator_read(translator, line);
        if (outcome == LINE_CONTINUED)
            continue;
        bool stamped = outcome == LINE_CAUGHT ||
                       translator_take_stamp(translator, &(Slice){line.data, line.length}, &civil);
        bool known = outcome == LINE_CAUGHT ||
                     (stamped && file->detect && pattern_search(file->detect, line) == MATCH_FOUND);
        fit.lines++;
        fit.known += known;
        fit.ignored += !known && outcome == LINE_IGNORED;
        fit.stamped += stamped;
    }
    translator_destroy(translator);
    return fit;
}

void catalog_copy(Catalog *copy, const Catalog *catalog) {
    *copy = (Catalog){0};
    VEC_EACH (entry, &catalog->entries) {
        Error error = {""};
        FormatFile *file = NULL;
        if (entry->file)
            file = format_file_compile(entry->path, slice_of(entry->file->text), &error);
        add(copy, entry->origin, entry->path, file, &error);
    }
}
