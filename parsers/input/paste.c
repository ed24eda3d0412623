/* Knows prompts and titles by their shape alone, so an unusual prompt counts as malformed. */
#include "parsers/input/paste.h"

enum { LONGEST_PROMPT = 120, LONGEST_TITLE = 200, MOST_TITLES = 8, TITLES_WITHIN = 32 };

static bool has_any(Slice text, const char *bytes) {
    for (; *bytes; bytes++)
        if (text.length && memchr(text.data, *bytes, text.length))
            return true;
    return false;
}

static bool begins_with_stamp(Slice line) {
    slice_take(&line, "[");
    return line.length && is_digit(line.data[0]);
}

/* What stands before the $ or #: nothing, user@host:~, [user@host ~], bash-5.2 or PS C:\. */
static bool is_prompt_text(Slice text) {
    bool is_bare = text.length == 0 || slice_starts(text, "~");
    bool names_shell = slice_starts(text, "PS ") || slice_contains(slice_first(text, 8), "sh-");
    bool names_user =
        slice_contains(text, "@") && !has_any(text, "=|\"<") && !begins_with_stamp(text);
    return is_bare || names_shell || names_user;
}

bool line_is_prompt(Slice line) {
    line = slice_trim(line);
    if (slice_starts(line, "```") || slice_starts(line, "Script started on ") ||
        slice_starts(line, "Script done on ") ||
        (slice_starts(line, "==> ") && slice_ends(line, " <==")))
        return true;
    for (size_t at = 0; at < MIN(line.length, LONGEST_PROMPT); at++)
        if (has_any((Slice){line.data + at, 1}, at ? "$#%>" : "$#%") &&
            (at + 1 == line.length || line.data[at + 1] == ' '))
            return is_prompt_text(slice_first(line, at));
    return false;
}

static bool could_be_title(Slice line) {
    bool rule = slice_starts(line, "===");
    return line.length <= LONGEST_TITLE && !begins_with_stamp(line) &&
           (rule || !has_any(line, "={"));
}

uint32_t head_title_lines(Slice head) {
    uint32_t titles = 0;
    Slice line;
    for (int i = 0, count = 0;
         i < TITLES_WITHIN && count < MOST_TITLES && slice_take_field(&head, '\n', &line); i++) {
        line = slice_trim(line);
        if (line.length == 0 || line.data[0] == '#' || line_is_prompt(line))
            continue;
        if (!could_be_title(line))
            break;
        titles |= (uint32_t)1 << i;
        count++;
    }
    return titles;
}
