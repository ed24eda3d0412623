#include "reports/terminal.h"

#include "case/printable.h"

#include <unistd.h>

Terminal terminal_on(FILE *file) {
    const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");
    return (Terminal){file, isatty(fileno(file)) && !(no_color && *no_color) &&
                                !(term && strcmp(term, "dumb") == 0)};
}

/* A CI runner obeys a line such as "::error::text", even indented, and "##[error]" or "##vso[task"
 * anywhere. The first character of each is therefore shown as \xNN. */
static const char *find_ci_command(Slice line) {
    Slice words = slice_trim(line), rest = words;
    if (slice_take(&rest, "::") && slice_contains(rest, "::"))
        return words.data;
    for (Slice before; slice_cut(words, "#", &before, &words);)
        if (slice_starts(words, "#[") || slice_starts(words, "#vso["))
            return words.data - 1;
    return NULL;
}

static void write_line(FILE *file, Slice line) {
    for (const char *command; (command = find_ci_command(line));) {
        size_t before = (size_t)(command - line.data);
        fprintf(file, "%.*s\\x%02x", (int)before, line.data, *command);
        line = slice_from(line, before + 1);
    }
    fwrite(line.data, 1, line.length, file);
}

static void write_lines(FILE *file, Slice text) {
    for (Slice line; slice_cut(text, "\n", &line, &text);) {
        write_line(file, line);
        fputc('\n', file);
    }
    write_line(file, text);
}

void terminal_print(const Terminal *terminal, Style style, const char *format, ...) {
    static const char *const codes[] = {"", "1", "2", "1;31", "1;33", "1;32", "36"};
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf_printable(&text, format, arguments);
    va_end(arguments);
    Slice words = text_slice(&text);
    bool styled = terminal->colour && style != PLAIN;
    bool ends_line = slice_ends(words, "\n"); /* The style ends before the line does. */
    if (styled)
        fprintf(terminal->file, "\033[%sm", codes[style]);
    write_lines(terminal->file, slice_first(words, words.length - ends_line));
    if (styled)
        fputs("\033[0m", terminal->file);
    if (ends_line)
        fputc('\n', terminal->file);
    vec_free(&text);
}

void terminal_print_file(const Terminal *terminal, Slice text) {
    for (Slice line; slice_cut(text, "\n", &line, &text);)
        terminal_print(terminal, PLAIN, "%.*s\n", (int)line.length, line.data);
}

void terminal_print_message(const Terminal *terminal, Style style, const char *message) {
    Slice rest = slice_of(message), line;
    while (slice_cut(rest, "\n  ", &line, &rest))
        terminal_print(terminal, style, "%.*s\n  ", (int)line.length, line.data);
    terminal_print(terminal, style, "%s\n", rest.data);
}

Style verdict_style(Verdict verdict) {
    static const Style styles[] = {
        [VERDICT_CLEAN] = GREEN, [VERDICT_FAULTY] = RED, [VERDICT_UNKNOWN] = YELLOW};
    return styles[verdict];
}

void table_cell(Table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf_printable(&table->cells, format, arguments);
    va_end(arguments);
    text_add_char(&table->cells, '\0');
}

void table_head(Table *table, const char *titles) {
    Slice rest = slice_of(titles), title;
    for (table->columns = 0; slice_take_field(&rest, '\t', &title); table->columns++)
        table_cell(table, "%.*s", SLICE_ARG(title));
}

static size_t shown_width(Slice cell) {
    size_t width = 0;
    for (size_t i = 0; i < cell.length; i++)
        width += ((uint8_t)cell.data[i] & 0xc0) != 0x80;
    return width;
}

void table_print(Table *table, const Terminal *terminal, int indent) {
    size_t *widths = xcalloc(table->columns, sizeof *widths);
    Slice rest = text_slice(&table->cells), cell;
    for (size_t i = 0; slice_take_field(&rest, '\0', &cell); i++)
        widths[i % table->columns] = MAX(widths[i % table->columns], shown_width(cell));
    rest = text_slice(&table->cells);
    int padding = indent;
    for (size_t i = 0; slice_take_field(&rest, '\0', &cell); i++) {
        size_t column = i % table->columns;
        if (cell.length) {
            terminal_print(terminal, i < table->columns ? DIM : PLAIN, "%*s%s", padding, "",
                           cell.data);
            padding = 0;
        }
        padding += (int)(widths[column] - shown_width(cell)) + 2;
        if (column + 1 == table->columns) {
            fputc('\n', terminal->file);
            padding = indent;
        }
    }
    free(widths);
    vec_free(&table->cells);
}
