/* Removes what terminals, editors and crashes add to text. It never adds or drops a newline, so
 * line numbers stay those that an editor shows. */
#pragma once

#include "core/base/text.h"

#include <iconv.h>

/* What iconv_open returns when it fails. */
#define NO_ICONV ((iconv_t)-1) /* NOLINT(performance-no-int-to-ptr) */

/* A run of at least this many NULs is what a crash left of a block that was never written. */
enum { NUL_BLOCK = 8 };

/* Whether the text is only printable ASCII, tabs and newlines, and so needs no cleaning. */
bool text_is_plain(Slice text);

/* Appends `lines` as valid UTF-8 without CRs at line ends, byte-order marks, terminal escapes or
 * NULs. Returns whether a block of NULs had torn a line. */
bool text_add_cleaned(Text *text, Slice lines);
