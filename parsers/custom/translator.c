#include "parsers/custom/translator.h"

#include "parsers/input/time_layout.h"

/* Patterns see no more of a line, since a search can take the square of its length. */
enum { LONGEST_LINE = 16 << 10 };

/* What a layout left unread could be the zone, so all of the text must be used. */
static bool parse_stamp(const FormatFile *file, Slice text, Civil *civil) {
    VEC_EACH (layout, &file->layouts) {
        Slice rest = text;
        if (time_layout_take(*layout, &rest, civil) && !rest.length)
            return true;
    }
    return false;
}

static Slice json_field(Translator *translator, Slice path, Text *value) {
    json_line_field(&translator->json, path, value);
    return text_slice(value);
}

bool translator_take_stamp(Translator *translator, Slice *line, Civil *civil) {
    const FormatFile *file = translator->file;
    if (file->time_field &&
        parse_stamp(file, json_field(translator, slice_of(file->time_field), &translator->field),
                    civil))
        return true;
    if (!file->time_at) {
        VEC_EACH (layout, &file->layouts)
            if (time_layout_take(*layout, line, civil))
                return true;
        return false;
    }
    if (pattern_search(file->time_at, slice_first(*line, LONGEST_LINE)) != MATCH_FOUND)
        return false;
    Slice stamp = pattern_group(file->time_at, file->time_group);
    bool ok = parse_stamp(file, stamp, civil);
    if (ok && stamp.data == line->data)
        *line = slice_from(*line, stamp.length);
    return ok;
}

static Time resolve(Translator *translator, Civil civil, bool heads_line) {
    if (translator->reading)
        return heads_line ? reading_log_time(translator->reading, &civil).time
                          : reading_time(translator->reading, &civil).time;
    civil.year = civil.year ? civil.year : 2000;
    Time time = civil_to_time(&civil), other;
    if (!civil.has_offset)
        zone_resolve(&translator->file->zone, time, &time, &other);
    return time;
}

static bool is_absent(const FormatFile *file, Slice text) {
    VEC_EACH (word, &file->absent)
        if (slice_equal(*word, text))
            return true;
    return text.length == 0;
}

static bool is_one_of(char c, const char *characters) {
    return c && strchr(characters, c);
}

static Slice unwrap(Slice text, const char *openers, const char *closers) {
    text = slice_trim(text);
    if (text.length < 2 || !is_one_of(text.data[0], openers) ||
        text.data[text.length - 1] != closers[strchr(openers, text.data[0]) - openers])
        return text;
    return slice_trim((Slice){text.data + 1, text.length - 2});
}

static Slice mapped(Translator *translator, const RuleField *field, Slice text) {
    YamlFile *yaml = &translator->file->yaml;
    for (size_t i = 0; i < yaml_length(field->map); i++)
        if (slice_is(text, yaml_text(yaml_key(yaml, field->map, i))))
            return slice_of(yaml_text(yaml_item(yaml, field->map, i)));
    return text;
}

/* A JSON field's text is put in `room`. */
static Slice value_of_part(Translator *translator, const TemplatePart *part, Text *room) {
    if (part->group)
        return pattern_group(translator->rule->pattern, part->group);
    return json_field(translator, part->path, room);
}

static const TemplatePart *last_group_part(const RuleField *field) {
    const TemplatePart *last = NULL;
    VEC_EACH (part, &field->parts)
        last = part_has_value(part) ? part : last;
    return last;
}

/* The field's text with `item` for its last group, through its map. Empty if it is absent. */
static Slice fill(Translator *translator, const RuleField *field, Slice item) {
    const TemplatePart *last = last_group_part(field);
    if (field->parts.count > 1 || !last || last->literal.length) {
        bool gone = last && field->key->type == KEY_LIST && is_absent(translator->file, item);
        translator->item.count = 0;
        VEC_EACH (part, &field->parts) {
            text_add(&translator->item, part->literal);
            if (part == last)
                text_add(&translator->item, item);
            else if (part_has_value(part))
                text_add(&translator->item, value_of_part(translator, part, &translator->field));
        }
        item = gone ? SLICE("") : text_slice(&translator->item);
    }
    Slice result = mapped(translator, field, item);
    return last && result.data == item.data && is_absent(translator->file, item) ? SLICE("")
                                                                                 : result;
}

/* The text is filled in once for each item of its last group, so '{node}/{ids}' names each GPU. */
static Slice fill_list(Translator *translator, const RuleField *field, Slice list) {
    translator->value.count = 0;
    list = is_absent(translator->file, list) ? list : unwrap(list, "[({", "])}");
    do {
        size_t length = 0;
        while (length < list.length && !is_one_of(list.data[length], field->separators))
            length++;
        Slice item = fill(translator, field, unwrap(slice_first(list, length), "'\"", "'\""));
        if (item.length)
            text_add_item(&translator->value, item);
        list = slice_from(list, length + 1);
    } while (list.length);
    return text_slice(&translator->value);
}

/* In the field's own unit. A reading has none: sizes become KiB, spans seconds, and 100% is 1. */
static bool convert(Translator *translator, const RuleField *field, Slice text, double *number) {
    Quantity given;
    bool ok = quantity_parse(text, &given);
    if (!given.dimension && field->unit.dimension)
        given = (Quantity){given.amount * field->unit.amount, field->unit.dimension};
    if (given.dimension && field->target.dimension)
        *number = given.amount / field->target.amount;
    else
        *number = given.amount / (given.dimension == DIMENSION_SIZE ? 1024 : 1);
    if (ok && (!given.dimension || !field->target.dimension ||
               given.dimension == field->target.dimension))
        return true;
    return FAIL(&translator->cause, "%s=%.*s is not a %s",
                field->is_ttl ? "ttl" : field->key->name.data, SLICE_ARG(text),
                field->target.dimension == DIMENSION_SIZE ? "size"
                : field->target.dimension                 ? "duration"
                                                          : "number");
}

static bool has_unit(const RuleField *field) {
    return field->target.dimension ||
           (field->key->type == KEY_NUMBER && field->key->home == IN_DETAIL);
}

/* A local time may be on the other side of a change of the clocks, so the join adds the span. */
static Time expiry_after(Time time, Duration span) {
    return written_marks(time) ? written_time(span, WRITTEN_AFTER_LINE)
                               : MIN(time + span, LATEST_TIME);
}

static Duration since_midnight(const Civil *civil) {
    return civil->hour * HOUR + civil->minute * MINUTE + civil->second * SECOND +
           civil->millisecond;
}

/* It reads HH:MM:SS on the line's own clock, as a time from an hour before the line to 23 hours
 * after. In the small hours, one that seems past by minutes follows the clocks' being put back. */
static bool parse_time_of_day(Slice text, const Civil *line, Duration *from_line) {
    enum { LAST_HOUR_OF_CLOCK_CHANGES = 3 };
    Civil clock = *line;
    clock.millisecond = 0;
    if (!civil_take_clock(&text, &clock) || text.length || !civil_is_valid(&clock))
        return false;
    *from_line = (since_midnight(&clock) - since_midnight(line) + DAY + HOUR) % DAY - HOUR;
    if (*from_line < -MINUTE && !line->has_offset && line->hour <= LAST_HOUR_OF_CLOCK_CHANGES)
        *from_line += HOUR;
    return true;
}

static bool set_expiry(Translator *translator, const EventKey *key, Slice value) {
    Event *event = &translator->draft.event;
    Civil civil;
    Duration from_line;
    if (parse_stamp(translator->file, value, &civil))
        event->expires = resolve(translator, civil, false);
    else if (parse_time_of_day(value, &translator->stamp, &from_line))
        event->expires = expiry_after(event->time, from_line);
    else
        return event_draft_set(&translator->draft, key, value, &translator->cause);
    return true;
}

static bool set_value(Translator *translator, const RuleField *field, Slice value) {
    EventDraft *draft = &translator->draft;
    const EventKey *key = field->key;
    bool is_word = !value.length || slice_is(value, key->type == KEY_TIME ? "never" : "unknown");
    double number;
    if (!is_word && has_unit(field)) {
        if (!convert(translator, field, value, &number))
            return false;
        if (field->is_ttl) {
            draft->event.expires =
                expiry_after(draft->event.time, llround(MIN(number * SECOND, (double)LATEST_TIME)));
            return true;
        }
        translator->value.count = 0;
        text_add_double(&translator->value, key->type == KEY_NUMBER ? number : round(number));
        value = text_slice(&translator->value);
    } else if (!is_word && key->type == KEY_TIME) {
        return set_expiry(translator, key, value);
    }
    return event_draft_set(draft, key, value, &translator->cause);
}

static bool set_field(Translator *translator, const RuleField *field) {
    const TemplatePart *last = last_group_part(field);
    Slice text =
        last ? slice_trim(value_of_part(translator, last, &translator->last_field)) : SLICE("");
    Slice value = field->key->type == KEY_LIST ? fill_list(translator, field, text)
                                               : fill(translator, field, text);
    return set_value(translator, field, value);
}

static bool build_events(Translator *translator) {
    EventDraft *draft = &translator->draft;
    Time time = resolve(translator, translator->stamp, true);
    VEC_EACH (event, &translator->rule->events) {
        event_draft_begin(draft, event->kind, time);
        if (draft->request)
            draft->request->lower_wins = translator->file->lower_wins;
        VEC_EACH (field, &event->fields)
            if (!set_field(translator, field))
                return false;
        if (!event_draft_end(draft, &translator->cause))
            return false;
        translator->events[translator->event_count++] = draft->event;
    }
    return true;
}

/* Such a line is more likely a record with a damaged stamp than a part of a traceback. */
static bool begins_like_record(Slice line) {
    slice_take(&line, "[");
    return line.length && (is_digit(line.data[0]) || line.data[0] == '{');
}

static LineOutcome take_unstamped(Translator *translator, Slice line) {
    const FormatFile *file = translator->file;
    if (file->has_continuations && !begins_like_record(line))
        return LINE_CONTINUED;
    bool is_at_start = !translator->rule->time_group && !file->time_at && !file->time_field;
    error_set(&translator->cause, "the line has no valid time of the form '%s'%s",
              file->layouts.items[0], is_at_start ? " at its start" : "");
    return LINE_UNREADABLE;
}

static LineOutcome take_by_rule(Translator *translator, Slice line) {
    const Rule *rule = translator->rule;
    Slice rest = line;
    bool is_stamped =
        rule->time_group
            ? parse_stamp(translator->file, pattern_group(rule->pattern, rule->time_group),
                          &translator->stamp)
            : translator_take_stamp(translator, &rest, &translator->stamp);
    if (!is_stamped)
        return take_unstamped(translator, line);
    if (rule->pattern && line.length > LONGEST_LINE) {
        error_set(&translator->cause, "the line is longer than %d KiB", LONGEST_LINE >> 10);
        return LINE_UNREADABLE;
    }
    return build_events(translator) ? LINE_CAUGHT : LINE_UNREADABLE;
}

static bool is_among(YamlFile *yaml, const yaml_node_t *values, Slice value) {
    for (size_t i = 0; i < yaml_list_length(values); i++)
        if (slice_is(value, yaml_text(yaml_list_item(yaml, values, i))))
            return true;
    return false;
}

static bool has_json_fields(Translator *translator, const yaml_node_t *fields) {
    YamlFile *yaml = &translator->file->yaml;
    bool matches = dom_exists(json_line_object(&translator->json));
    for (size_t i = 0; matches && i < yaml_length(fields); i++) {
        Slice path = slice_of(yaml_text(yaml_key(yaml, fields, i)));
        matches = is_among(yaml, yaml_item(yaml, fields, i),
                           json_field(translator, path, &translator->field));
    }
    return matches;
}

/* A line of JSON that is cut short has lost its stamp, and must still be reported. */
static bool is_continuation(Translator *translator, Slice line) {
    Civil civil;
    bool is_cut_json = translator->file->time_field && slice_starts(line, "{");
    return translator->file->has_continuations && !is_cut_json &&
           !translator_take_stamp(translator, &line, &civil);
}

static LineOutcome give_up(Translator *translator, size_t pattern_line) {
    error_set(&translator->cause, "the pattern at %s:%zu backtracks too much on this line",
              translator->file->path, pattern_line);
    return LINE_UNREADABLE;
}

LineOutcome translator_read(Translator *translator, Slice line) {
    const FormatFile *file = translator->file;
    Slice seen = slice_first(line, LONGEST_LINE);
    translator->rule = NULL;
    translator->ignore = NULL;
    translator->event_count = 0;
    json_line_set(&translator->json, line);
    VEC_EACH (rule, &file->rules) {
        Match match = rule->pattern ? pattern_search(rule->pattern, seen) : MATCH_FOUND;
        if (match == MATCH_NONE || (rule->json && !has_json_fields(translator, rule->json)))
            continue;
        translator->rule = rule;
        if (match == MATCH_TOO_COSTLY)
            return give_up(translator, rule->line);
        return take_by_rule(translator, line);
    }
    VEC_EACH (ignore, &file->ignores) {
        Match match = pattern_search(ignore->pattern, seen);
        if (match == MATCH_NONE)
            continue;
        translator->ignore = ignore;
        return match == MATCH_FOUND ? LINE_IGNORED
                                    : give_up(translator, ignore->node->start_mark.line + 1);
    }
    return is_continuation(translator, line) ? LINE_CONTINUED : LINE_UNMATCHED;
}

Translator *translator_create(FormatFile *file, Reading *reading) {
    Translator *translator = xmalloc(sizeof *translator);
    *translator = (Translator){file, reading, {&translator->own_names, &translator->own_arena}};
    if (reading)
        translator->draft = (EventDraft){reading->series->names, &reading->series->own.arena};
    return translator;
}

void translator_destroy(Translator *translator) {
    vec_free(&translator->value);
    vec_free(&translator->item);
    vec_free(&translator->field);
    vec_free(&translator->last_field);
    json_line_free(&translator->json);
    names_free(&translator->own_names);
    arena_free(&translator->own_arena);
    free(translator);
}
