/* Lines and complaints, for the parsers. */
#include "core/base/text.h"
#include "parsers/input/format.h"
#include "parsers/input/paste.h"

enum { MALFORMED_SHOWN = 3 };

static bool refill(Reading *reading) {
    reading->line.length = 0;
    return !reading->load->failed &&
           (reading->rest.length || reader_block(reading->reader, &reading->rest));
}

bool reading_line(Reading *reading, Slice *line) {
    if (!refill(reading) || !slice_take_field(&reading->rest, '\n', line))
        return false;
    reading->line = *line;
    reading->ref.line++;
    return true;
}

bool reading_block(Reading *reading, Slice *block, uint32_t *first_line) {
    if (!refill(reading))
        return false;
    *block = reading->rest;
    reading->line.length = 0;
    *first_line = reading->ref.line + 1;
    reading->ref.line += (uint32_t)slice_count_byte(*block, '\n') + !slice_ends(*block, "\n");
    reading->rest.length = 0;
    return true;
}

static bool is_pasted(Load *load, Ref ref) {
    Reading *reading = load->reading;
    if (!reading || ref.source != reading->ref.source)
        return false;
    if (ref.line == reading->ref.line && line_is_prompt(reading->line))
        return true;
    /* Only the next title line: below one that the parser took, the data has begun. */
    uint32_t titles = reading->title_lines;
    if (!titles || ref.line != (uint32_t)__builtin_ctz(titles) + 1 || load->options->strict)
        return false;
    reading->title_lines &= titles - 1;
    history_warn(load->history, "%s:%u: passed over as a title", reading->source->path, ref.line);
    return true;
}

static void complain(Load *load, Ref ref, const char *format, va_list arguments) {
    if (is_pasted(load, ref))
        return;
    Source *source = &load->history->sources.items[ref.source - 1];
    if (++source->malformed > MALFORMED_SHOWN || load->failed)
        return;
    Text message = {0};
    text_printf(&message, "%s:%u: ", source->path, ref.line);
    text_vprintf(&message, format, arguments);
    load->failed = load->options->strict;
    if (load->failed)
        error_set(load->error,
                  "%s\n  without --strict, a malformed line is counted and passed over",
                  text_string(&message));
    else
        history_warn(load->history, "%s", text_string(&message));
    vec_free(&message);
}

void reading_malformed(Reading *reading, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(reading->load, reading->ref, format, arguments);
    va_end(arguments);
}

void load_malformed(Load *load, Ref ref, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(load, ref, format, arguments);
    va_end(arguments);
}

bool reading_refuse(Reading *reading, const char *format, ...) {
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    reading->source->problem = arena_string(reading->load->arena, message.items, message.count);
    vec_free(&message);
    return false;
}

void load_limit(Load *load, const char *checks, const char *status, bool doubt, const char *format,
                ...) {
    Text reason = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&reason, format, arguments);
    va_end(arguments);
    Event event = {.time = UNDATED,
                   .kind = EVENT_COVERAGE,
                   .status = names_add_string(load->names, status),
                   .flags = doubt ? EVENT_DOUBT : 0};
    Detail *detail = event_new_detail(&event, load->arena);
    detail->check = names_add_string(load->names, checks);
    detail->text = names_add(load->names, text_slice(&reason));
    load_emit(load, &event);
    vec_free(&reason);
}
