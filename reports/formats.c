#include "reports/formats.h"
#include "parsers/parser.h"

#include <inttypes.h>

enum { SHAPES_SHOWN = 10 };

void formats_text(const Catalog *catalog, const Terminal *terminal) {
    Table table = {0};
    table_head(&table, "FORMAT\tREADS");
    for (const Parser *const *family = PARSERS; *family; family++)
        for (const Format *const *format = (*family)->formats; *format; format++) {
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
    for (const Parser *const *family = PARSERS; *family; family++)
        for (const Format *const *format = (*family)->formats; *format; format++)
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

static void print_example(const Tally *tally, Style result_style, const Terminal *terminal) {
    terminal_print(terminal, DIM, "    %s:%" PRIu64 "  ", tally->path, tally->line);
    terminal_print(terminal, PLAIN, "%s\n", tally->text);
    for (Slice rest = slice_of(tally->result ? tally->result : ""), line;
         slice_take_field(&rest, '\n', &line);)
        terminal_print(terminal, result_style, "      => %.*s\n", (int)line.length, line.data);
}

static void print_rule(const Trial *trial, size_t index, const Terminal *terminal) {
    const Rule *rule = &trial->file->rules.items[index];
    const RuleTrial *tried = &trial->rules.items[index];
    VEC_EACH (event, &rule->events)
        terminal_print(terminal, BOLD, "%s%s", event == rule->events.items ? "" : ", ",
                       event_kind_name(event->kind));
    terminal_print(terminal, PLAIN, " (line %zu)", rule->line);
    if (trial->has_logs)
        terminal_print(terminal, tried->caught.count ? PLAIN : YELLOW,
                       ": caught %" PRIu64 " line%s", tried->caught.count,
                       plural(tried->caught.count));
    terminal_print(terminal, PLAIN, "\n");
    for (size_t i = 0; !trial->has_logs && i < tried->samples.count; i++)
        print_example(&tried->samples.items[i], CYAN, terminal);
    if (tried->caught.count)
        print_example(&tried->caught, CYAN, terminal);
    if (!tried->broken.count)
        return;
    terminal_print(terminal, RED, "  and matched %" PRIu64 " that it could not read:\n",
                   tried->broken.count);
    print_example(&tried->broken, RED, terminal);
}

static void print_unmatched(const Trial *trial, const Terminal *terminal) {
    if (trial->shapes.count)
        terminal_print(
            terminal, YELLOW,
            "\nThe commonest lines that nothing matched. Write a rule for each, or ignore it:\n");
    for (size_t i = 0; i < MIN(trial->shapes.count, SHAPES_SHOWN); i++) {
        terminal_print(terminal, BOLD, "%8" PRIu64 " like", trial->shapes.items[i].count);
        print_example(&trial->shapes.items[i], RED, terminal);
    }
    if (trial->shapes.count > SHAPES_SHOWN)
        terminal_print(terminal, PLAIN, "  and %zu rarer kinds\n",
                       trial->shapes.count - SHAPES_SHOWN);
}

void trial_text(const Trial *trial, const Terminal *terminal) {
    const FormatFile *file = trial->file;
    for (size_t i = 0; i < file->rules.count; i++)
        print_rule(trial, i, terminal);
    if (!trial->has_logs) {
        terminal_print(terminal, GREEN, "\n%s: %zu rule%s, and every sample matches\n",
                       file->format.name, file->rules.count, plural(file->rules.count));
        return;
    }
    for (size_t i = 0; i < file->ignores.count; i++) {
        const Tally *tally = &trial->ignores.items[i];
        terminal_print(terminal, BOLD, "ignore");
        terminal_print(terminal, PLAIN, " (line %zu): %" PRIu64 " line%s\n",
                       file->ignores.items[i].node->start_mark.line + 1, tally->count,
                       plural(tally->count));
        if (tally->count)
            print_example(tally, PLAIN, terminal);
    }
    print_unmatched(trial, terminal);
    terminal_print(terminal, trial->unmatched || trial->broken ? YELLOW : GREEN,
                   "\n%s: %" PRIu64 " line%s: %" PRIu64 " caught, %" PRIu64 " ignored, %" PRIu64
                   " unmatched, %" PRIu64 " unreadable\n",
                   file->format.name, trial->lines, plural(trial->lines), trial->caught,
                   trial->ignored, trial->unmatched, trial->broken);
}

static void write_tally(JsonWriter *json, const char *key, const Tally *tally) {
    jw_object(json, key);
    jw_int(json, "count", (int64_t)tally->count);
    jw_string(json, "path", tally->path);
    jw_double(json, "line", tally->count ? (double)tally->line : NAN);
    jw_string(json, "text", tally->text);
    jw_string(json, "result", tally->result);
    jw_end_object(json);
}

static void write_tallies(JsonWriter *json, const char *key, const Tally *tallies, size_t count) {
    jw_array(json, key);
    for (size_t i = 0; i < count; i++)
        write_tally(json, NULL, &tallies[i]);
    jw_end_array(json);
}

static void write_rule(JsonWriter *json, const Rule *rule, const RuleTrial *tried) {
    jw_object(json, NULL);
    jw_int(json, "line", (int64_t)rule->line);
    jw_array(json, "events");
    VEC_EACH (event, &rule->events)
        jw_string(json, NULL, event_kind_name(event->kind));
    jw_end_array(json);
    write_tallies(json, "samples", tried->samples.items, tried->samples.count);
    write_tally(json, "caught", &tried->caught);
    write_tally(json, "unreadable", &tried->broken);
    jw_end_object(json);
}

void trial_json(const Trial *trial, JsonWriter *json) {
    jw_string(json, "format", trial->file->format.name);
    jw_object(json, "totals");
    jw_int(json, "lines", (int64_t)trial->lines);
    jw_int(json, "caught", (int64_t)trial->caught);
    jw_int(json, "ignored", (int64_t)trial->ignored);
    jw_int(json, "unmatched", (int64_t)trial->unmatched);
    jw_int(json, "unreadable", (int64_t)trial->broken);
    jw_end_object(json);
    jw_array(json, "rules");
    for (size_t i = 0; i < trial->rules.count; i++)
        write_rule(json, &trial->file->rules.items[i], &trial->rules.items[i]);
    jw_end_array(json);
    write_tallies(json, "ignored", trial->ignores.items, trial->ignores.count);
    write_tallies(json, "unmatched", trial->shapes.items, MIN(trial->shapes.count, SHAPES_SHOWN));
}
