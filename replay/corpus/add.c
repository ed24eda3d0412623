/* `corpus add`: makes a case that expects what some logs give today. It is put together in a hidden
 * folder beside its place, read again from there, and only then given its name. */
#include "parsers/custom/catalog.h"
#include "replay/corpus/case_yaml.h"
#include "replay/corpus/corpus.h"
#include "replay/corpus/folder.h"
#include "replay/diagnose/diagnose.h"

#include <errno.h>
#include <ftw.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 16 };

typedef struct Draft {
    NewCase *made;
    const Case *original; /* the logs where they were */
    Text folder, yaml;
} Draft;

static void add_setting(Draft *draft, const char *key, const char *value) {
    if (!value)
        return;
    text_printf(&draft->yaml, "%s: ", key);
    yaml_add_quoted(&draft->yaml, value);
    text_add_char(&draft->yaml, '\n');
}

/* For an option that may be repeated; false if it was not given. */
static bool add_list_setting(Draft *draft, const char *key) {
    size_t count = 0;
    Text list = {0};
    VEC_EACH (given, &draft->original->options.settings)
        if (setting_is(given, key)) {
            text_add_string(&list, count++ ? ", " : "");
            yaml_add_quoted(&list, given->value);
        }
    if (count)
        text_printf(&draft->yaml, count > 1 ? "%s: [%s]\n" : "%s: %s\n", key, text_string(&list));
    vec_free(&list);
    return count;
}

static bool add_file_setting(Draft *draft, const char *key, const char *name, const char *text,
                             Error *error) {
    add_setting(draft, key, text ? name : NULL);
    return !text || folder_write_file(draft->folder.items, name, slice_of(text), error);
}

/* A year is guessed from a file's date, which a checkout does not keep, so it is written down. */
static bool write_settings(Draft *draft, Error *error) {
    const Case *the_case = draft->original;
    const char *zone = NULL, *columns = the_case->load.columns, *format_text = NULL,
               *format = settings_get(&the_case->options.settings, "format");
    int year = 0;
    VEC_EACH (input, &the_case->inputs.files) {
        zone = zone ? zone : input->zone;
        columns = columns ? columns : input->columns;
    }
    VEC_EACH (source, &the_case->history.sources) {
        year = source->year && (!year || source->year < year) ? source->year : year;
        format_text = format_text ? format_text : source->format_text;
    }
    if (!add_list_setting(draft, "tz"))
        add_setting(draft, "tz", zone);
    if (year)
        text_printf(&draft->yaml, "year: %d\n", year);
    add_setting(draft, "columns", columns);
    add_setting(draft, "format", format && !format_text && !is_format_path(format) ? format : NULL);
    add_list_setting(draft, "only");
    add_list_setting(draft, "skip");
    add_list_setting(draft, "require");
    return add_file_setting(draft, "format", "format.yaml", format_text, error) &&
           add_file_setting(draft, "policy", "policy.yaml", the_case->policy_text, error);
}

static bool are_alike(const CheckResult *a, const CheckResult *b) {
    bool alike = a->findings.count == b->findings.count && a->verdict == b->verdict &&
                 a->totals.runs == b->totals.runs;
    for (size_t i = 0; alike && i < a->findings.count; i++)
        alike = a->findings.items[i].key == b->findings.items[i].key;
    return alike;
}

static bool describe_copy(Draft *draft, Case *copy, const CaseYaml *spec, Error *error) {
    NewCase *made = draft->made;
    if (!are_alike(&draft->original->checked, &copy->checked))
        return FAIL(error, "the logs give other results once they are copied, so no case was "
                           "made\n  a case has one year and one format file, and a --tz GLOB "
                           "must not depend on where the logs lie");
    made->defects = diagnose_defects(copy);
    if (!corpus_replay_case(copy, spec, (ReplayOptions){0}, &made->replay, error))
        return false;
    if (is_inconclusive(&copy->checked))
        text_add_string(&draft->yaml, "verdict: unknown\n");
    if (made->replay.differences.count)
        text_add_string(&draft->yaml, "replay: false\n");
    case_yaml_add_results(&draft->yaml, &copy->names, &copy->checked, made->defects);
    return true;
}

static bool write_results(Draft *draft, Error *error) {
    Text settings = {0};
    text_printf(&settings, "%schecks: all\n", text_string(&draft->yaml));
    CaseYaml spec;
    CaseOptions options = {draft->original->options.notifier};
    Case copy = {0};
    bool ok = case_yaml_parse(&spec, draft->folder.items, text_slice(&settings), error) &&
              corpus_load_case(&copy, &spec, &options, error) &&
              describe_copy(draft, &copy, &spec, error) &&
              folder_write_file(draft->folder.items, "case.yaml", text_slice(&draft->yaml), error);
    case_close(&copy);
    case_yaml_close(&spec);
    vec_free(&settings);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    return remove(path);
}

bool corpus_add(NewCase *made, const Case *the_case, const char *folder, Error *error) {
    Slice path = slice_of(folder), parent = SLICE(".");
    while (path.length > 1 && slice_ends(path, "/"))
        path.length--;
    slice_cut_last(path, '/', &parent, NULL);
    text_add(&made->folder, path);
    folder = text_string(&made->folder);
    Draft draft = {made, the_case};
    text_add(&draft.folder, parent);
    text_printf(&draft.folder, "/.case.%ld.part", (long)getpid());
    bool ok = corpus_copy_logs(the_case, text_string(&draft.folder), &made->logs, error) &&
              write_settings(&draft, error) && write_results(&draft, error);
    if (ok && rename(draft.folder.items, folder) != 0)
        ok = FAIL(error, "cannot create %s: %s", folder, strerror(errno));
    if (!ok)
        nftw(draft.folder.items, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    vec_free(&draft.folder);
    vec_free(&draft.yaml);
    return ok;
}

void new_case_free(NewCase *made) {
    outcome_free(&made->replay);
    vec_free(&made->folder);
}
