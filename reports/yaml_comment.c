#include "reports/yaml_comment.h"

void text_add_comment(Text *text, const char *format, ...) {
    Text words = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&words, format, arguments);
    va_end(arguments);
    text_add_string(text, "# ");
    VEC_EACH (byte, &words)
        if (*byte >= ' ' && *byte <= '~')
            text_add_char(text, *byte);
        else
            text_printf(text, "\\x%02x", (uint8_t)*byte);
    text_add_char(text, '\n');
    vec_free(&words);
}
