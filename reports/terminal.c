#include "reports/terminal.h"

#include "case/wording.h"

#include <unistd.h>

Terminal terminal_on(FILE *file) {
    const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");
    return (Terminal){file, isatty(fileno(file)) && !(no_color && *no_color) &&
                                !(term && strcmp(term, "dumb") == 0)};
}

static void write_safely(FILE *file, Slice text) {
    Text safe = {0};
    while (text.length)
        if (slice_take(&text, "\n"))
            text_add_char(&safe, '\n');
        else
            text = slice_from(text, text_add_printable_character(&safe, text));
    fputs(text_string(&safe), file);
    vec_free(&safe);
}

void terminal_print(const Terminal *terminal, Style style, const char *format, ...) {
    static const char *const codes[] = {"", "1", "2", "1;31", "1;33", "1;32", "36"};
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    Slice words = text_slice(&text);
    bool styled = terminal->colour && style != PLAIN;
    bool ends_line = slice_ends(words, "\n"); /* The style ends before the line does. */
    if (styled)
        fprintf(terminal->file, "\033[%sm", codes[style]);
    write_safely(terminal->file, slice_first(words, words.length - ends_line));
    if (styled)
        fputs("\033[0m", terminal->file);
    if (ends_line)
        fputc('\n', terminal->file);
    vec_free(&text);
}

Style verdict_style(Verdict verdict) {
    static const Style styles[] = {
        [VERDICT_CLEAN] = GREEN, [VERDICT_FAULTY] = RED, [VERDICT_UNKNOWN] = YELLOW};
    return styles[verdict];
}

void table_cell(Table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&table->cells, format, arguments);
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
