/* Text for people. Everything goes through here, so that log text cannot drive the terminal,
 * forge a line of the result, or give a CI runner a command. */
#pragma once

#include "case/wording.h"

#include <stdio.h>

typedef enum Style { PLAIN, BOLD, DIM, RED, YELLOW, GREEN, CYAN } Style;

typedef struct Terminal {
    FILE *file;
    bool colour;
} Terminal;

/* Coloured if the file is a terminal, unless NO_COLOR is set or TERM is dumb. */
Terminal terminal_on(FILE *file);
/* Only the format can begin a line. In the arguments, newlines and the other control characters but
 * tab, and bytes that are not UTF-8, are shown as \xNN. */
PRINTF_LIKE(3) void terminal_print(const Terminal *terminal, Style style, const char *format, ...);
/* Prints a file that leasetrace wrote, whose newlines are all its own. */
void terminal_print_file(const Terminal *terminal, Slice text);
/* Prints an error or a warning, and ends the line. Its advice follows on lines that are indented by
 * two blanks; any other newline came from a log. */
void terminal_print_message(const Terminal *terminal, Style style, const char *message);

Style verdict_style(Verdict verdict);

/* Columns as wide as their widest cell. All zero but `columns` is empty; the first row is the head.
 */
typedef struct Table {
    size_t columns;
    Text cells; /* each ends in NUL */
} Table;

PRINTF_LIKE(2) void table_cell(Table *table, const char *format, ...);
/* Adds the cells of a tab-separated list. */
void table_head(Table *table, const char *titles);
/* Prints the table and frees it. */
void table_print(Table *table, const Terminal *terminal, int indent);

static inline const char *or_dash(const char *text) {
    return text && *text ? text : "-";
}
