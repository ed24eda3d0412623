#include "reports/formats.h"
#include "parsers/parser.h"

#include <inttypes.h>

enum { SHAPES_SHOWN = 10 };

void formats_text(const Catalog *catalog, const Terminal *terminal) {
    Table table = {0};
    table_head(&table, "FORMAT\tREADS");
    for (const Parser *const *parser = PARSERS; *parser; parser++)
        for (const Format *const *format = (*parser)->formats; *format; format++) {
            table_cell(&table, "%s", (*format)->name);
            table_cell(&table, "%s", (*format)->summary);
        }
    VEC_EACH (entry, &catalog->entries) {
        if (!entry->file)
            continue;
        const char *summary =
            entry->file->format.summary ? entry->file->format.summary : "a format file";
        table_cell(&table, "%s", entry->file->format.name);
        table_cell(&table, entry->origin == FROM_BUILD ? "%s" : "%s (%s)", summary, entry->path);
    }
    table_print(&table, terminal, 0);
    Text folder = {0};
    if (catalog_config_folder(&folder))
        terminal_print(terminal, PLAIN, "\nFormat files of your own go in %s, or after --format.\n",
                       text_string(&folder));
    vec_free(&folder);
}

static void write_format(JsonWriter *json, const Format *format, const char *path) {
    jw_object(json, NULL);
    jw_string(json, "name", format->name);
    jw_string(json, "summary", format->summary);
    jw_string(json, "path", path);
    jw_end_object(json);
}

void formats_json(const Catalog *catalog, JsonWriter *json) {
    jw_array(json, "formats");
    for (const Parser *const *parser = PARSERS; *parser; parser++)
        for (const Format *const *format = (*parser)->formats; *format; format++)
            write_format(json, *format, NULL);
    VEC_EACH (entry, &catalog->entries)
        if (entry->file)
            write_format(json, &entry->file->format,
                         entry->origin == FROM_BUILD ? NULL : entry->path);
    jw_end_array(json);
    jw_array(json, "broken");
    VEC_EACH (entry, &catalog->entries)
        if (!entry->file)
            jw_string(json, NULL, entry->problem);
    jw_end_array(json);
}

static void print_example(const LineCount *lines, Style result_style, const Terminal *terminal) {
    terminal_print(terminal, DIM, "    %s:%" PRIu64 "  ", lines->path, lines->line);
    terminal_print(terminal, PLAIN, "%s\n", lines->text);
    for (Slice rest = slice_of(lines->result ? lines->result : ""), line;
         slice_take_field(&rest, '\n', &line);)
        terminal_print(terminal, result_style, "      => %.*s\n", (int)line.length, line.data);
}

static void print_rule(const FormatTest *test, size_t index, const Terminal *terminal) {
    const Rule *rule = &test->file->rules.items[index];
    const RuleCounts *counts = &test->rules.items[index];
    VEC_EACH (event, &rule->events)
        terminal_print(terminal, BOLD, "%s%s", event == rule->events.items ? "" : ", ",
                       event_kind_name(event->kind));
    terminal_print(terminal, PLAIN, " (line %zu)", rule->line);
    if (test->has_logs)
        terminal_print(terminal, counts->caught.count ? PLAIN : YELLOW,
                       ": caught %" PRIu64 " line%s", counts->caught.count,
                       plural(counts->caught.count));
    terminal_print(terminal, PLAIN, "\n");
    for (size_t i = 0; !test->has_logs && i < counts->samples.count; i++)
        print_example(&counts->samples.items[i], CYAN, terminal);
    if (counts->caught.count)
        print_example(&counts->caught, CYAN, terminal);
    if (!counts->broken.count)
        return;
    terminal_print(terminal, RED, "  and matched %" PRIu64 " that it could not read:\n",
                   counts->broken.count);
    print_example(&counts->broken, RED, terminal);
}

static void print_unmatched(const FormatTest *test, const Terminal *terminal) {
    if (test->shapes.count)
        terminal_print(
            terminal, YELLOW,
            "\nThe commonest lines that nothing matched. Write a rule for each, or ignore it:\n");
    for (size_t i = 0; i < MIN(test->shapes.count, SHAPES_SHOWN); i++) {
        terminal_print(terminal, BOLD, "%8" PRIu64 " like", test->shapes.items[i].count);
        print_example(&test->shapes.items[i], RED, terminal);
    }
    if (test->shapes.count > SHAPES_SHOWN)
        terminal_print(terminal, PLAIN, "  and %zu rarer kinds\n",
                       test->shapes.count - SHAPES_SHOWN);
}

void format_test_text(const FormatTest *test, const Terminal *terminal) {
    const FormatFile *file = test->file;
    for (size_t i = 0; i < file->rules.count; i++)
        print_rule(test, i, terminal);
    if (!test->has_logs) {
        terminal_print(terminal, GREEN, "\n%s: %zu rule%s, and every sample matches\n",
                       file->format.name, file->rules.count, plural(file->rules.count));
        return;
    }
    for (size_t i = 0; i < file->ignores.count; i++) {
        const LineCount *lines = &test->ignores.items[i];
        terminal_print(terminal, BOLD, "ignore");
        terminal_print(terminal, PLAIN, " (line %zu): %" PRIu64 " line%s\n",
                       file->ignores.items[i].node->start_mark.line + 1, lines->count,
                       plural(lines->count));
        if (lines->count)
            print_example(lines, PLAIN, terminal);
    }
    if (test->continued.count) {
        terminal_print(terminal, BOLD, "continuation");
        terminal_print(terminal, PLAIN, ": %" PRIu64 " line%s\n", test->continued.count,
                       plural(test->continued.count));
        print_example(&test->continued, PLAIN, terminal);
    }
    print_unmatched(test, terminal);
    terminal_print(terminal, test->unmatched || test->broken ? YELLOW : GREEN,
                   "\n%s: %" PRIu64 " line%s: %" PRIu64 " caught, %" PRIu64 " ignored, %" PRIu64
                   " unmatched, %" PRIu64 " unreadable\n",
                   file->format.name, test->lines, plural(test->lines), test->caught, test->ignored,
                   test->unmatched, test->broken);
}

static void write_count(JsonWriter *json, const char *key, const LineCount *lines) {
    jw_object(json, key);
    jw_int(json, "count", (int64_t)lines->count);
    jw_string(json, "path", lines->path);
    jw_double(json, "line", lines->count ? (double)lines->line : NAN);
    jw_string(json, "text", lines->text);
    jw_string(json, "result", lines->result);
    jw_end_object(json);
}

static void write_counts(JsonWriter *json, const char *key, const LineCount *counts, size_t count) {
    jw_array(json, key);
    for (size_t i = 0; i < count; i++)
        write_count(json, NULL, &counts[i]);
    jw_end_array(json);
}

static void write_rule(JsonWriter *json, const Rule *rule, const RuleCounts *counts) {
    jw_object(json, NULL);
    jw_int(json, "line", (int64_t)rule->line);
    jw_array(json, "events");
    VEC_EACH (event, &rule->events)
        jw_string(json, NULL, event_kind_name(event->kind));
    jw_end_array(json);
    write_counts(json, "samples", counts->samples.items, counts->samples.count);
    write_count(json, "caught", &counts->caught);
    write_count(json, "unreadable", &counts->broken);
    jw_end_object(json);
}

void format_test_json(const FormatTest *test, JsonWriter *json) {
    jw_string(json, "format", test->file->format.name);
    jw_object(json, "totals");
    jw_int(json, "lines", (int64_t)test->lines);
    jw_int(json, "caught", (int64_t)test->caught);
    jw_int(json, "ignored", (int64_t)test->ignored);
    jw_int(json, "unmatched", (int64_t)test->unmatched);
    jw_int(json, "unreadable", (int64_t)test->broken);
    jw_end_object(json);
    jw_array(json, "rules");
    for (size_t i = 0; i < test->rules.count; i++)
        write_rule(json, &test->file->rules.items[i], &test->rules.items[i]);
    jw_end_array(json);
    write_counts(json, "ignored", test->ignores.items, test->ignores.count);
    write_count(json, "continued", &test->continued);
    write_counts(json, "unmatched", test->shapes.items, MIN(test->shapes.count, SHAPES_SHOWN));
}
