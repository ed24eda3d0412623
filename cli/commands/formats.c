/* `formats` lists the formats, or drafts or tries a format file. */
#include "reports/formats.h"
#include "cli/command.h"
#include "reports/format_draft.h"

static void list(const Invocation *invocation) {
    Catalog catalog;
    catalog_open(&catalog);
    VEC_EACH (entry, &catalog.entries)
        if (!entry->file)
            print_warning("%s", entry->problem);
    PRINT_RESULT(invocation, stdout, formats_json, formats_text, &catalog);
    catalog_close(&catalog);
}

static bool try_on_logs(FormatFile *file, const Invocation *invocation, Error *error) {
    Inputs inputs = {0};
    bool ok = true;
    for (size_t i = 2; ok && i < invocation->argument_count; i++)
        ok = inputs_add(&inputs, invocation->arguments[i], error);
    FormatTest test;
    format_test_begin(&test, file);
    VEC_EACH (input, &inputs.files)
        ok = ok && format_test_read(&test, input, error);
    format_test_end(&test);
    if (ok)
        PRINT_RESULT(invocation, stdout, format_test_json, format_test_text, &test);
    format_test_free(&test);
    inputs_free(&inputs);
    return ok;
}

static bool test_format(const Invocation *invocation, Error *error) {
    Catalog catalog;
    catalog_open(&catalog);
    FormatFile *file = catalog_find(&catalog, invocation->arguments[1]);
    const CatalogEntry *entry =
        file ? NULL : catalog_add_path(&catalog, invocation->arguments[1], FROM_OPTION);
    bool ok = entry && !entry->file ? FAIL(error, "%s", entry->problem)
                                    : try_on_logs(entry ? entry->file : file, invocation, error);
    catalog_close(&catalog);
    return ok;
}

static bool draft_format(const Invocation *invocation, Error *error) {
    Inputs inputs = {0};
    bool ok = true;
    for (size_t i = 1; ok && i < invocation->argument_count; i++)
        ok = inputs_add(&inputs, invocation->arguments[i], error);
    ok = ok && (inputs.files.count ||
                FAIL(error, "%s: there is no file in it", invocation->arguments[1]));
    Templates templates = {0};
    VEC_EACH (input, &inputs.files)
        ok = ok && templates_read(&templates, input, error);
    if (ok) {
        templates_end(&templates);
        PRINT_RESULT(invocation, stdout, format_draft_json, format_draft_text, &templates);
    }
    templates_free(&templates);
    inputs_free(&inputs);
    return ok;
}

static int run(const Invocation *invocation, Error *error) {
    if (invocation->argument_count == 0) {
        list(invocation);
        return 0;
    }
    if (invocation->argument_count >= 2 && strcmp(invocation->arguments[0], "test") == 0)
        return test_format(invocation, error) ? 0 : EXIT_ERROR;
    if (invocation->argument_count >= 2 && strcmp(invocation->arguments[0], "draft") == 0)
        return draft_format(invocation, error) ? 0 : EXIT_ERROR;
    error_set(error,
              "formats takes no argument, `draft` and a log, or `test` and a format file\n  usage: "
              "leasetrace formats %s",
              invocation->command->synopsis);
    return EXIT_ERROR;
}

const Command command_formats = {
    .name = "formats",
    .synopsis = "[draft LOG... | test FILE.yaml [LOG]...]",
    .summary = "List the formats, or draft or try a format file of your own",
    .examples = "leasetrace formats\n"
                "leasetrace formats draft manager.log > manager.yaml\n"
                "leasetrace formats test manager.yaml manager.log",
    .options = (const Option[]){{"json", NULL, "print the result as JSON"}, {0}},
    .run = run,
};
