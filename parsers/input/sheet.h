/* Tables that a spreadsheet has saved again: another separator, quoted cells and empty rows. */
#pragma once

#include "core/base/slice.h"

/* Whichever of the comma, semicolon and tab the header has most of. */
char sheet_separator(Slice header);
/* Returns the number of cells, which may be more than there is room for. A cell that is wholly in
 * quotes loses them and may hold the separator; quotes inside it stay doubled. */
size_t sheet_split(Slice row, char separator, Slice *cells, size_t room);
/* A row of empty cells, or Excel's "sep=;". */
bool sheet_row_is_filler(Slice row);
