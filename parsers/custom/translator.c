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

bool translator_take_stamp(const FormatFile *file, Slice *line, Civil *civil) {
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

static const TemplatePart *last_group_part(const RuleField *field) {
    const TemplatePart *last = NULL;
    VEC_EACH (part, &field->parts)
        last = part->group ? part : last;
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
            if (part->group)
                text_add(&translator->item,
                         part == last ? item
                                      : pattern_group(translator->rule->pattern, part->group));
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
static Time expiry_after(Time time, double seconds) {
    Duration span = llround(MIN(seconds * SECOND, (double)LATEST_TIME));
    return written_marks(time) ? written_time(span, WRITTEN_AFTER_LINE)
                               : MIN(time + span, LATEST_TIME);
}

static bool set_value(Translator *translator, const RuleField *field, Slice value) {
    EventDraft *draft = &translator->draft;
    const EventKey *key = field->key;
    bool is_word = !value.length || slice_is(value, key->type == KEY_TIME ? "never" : "unknown");
    Civil civil;
    double number;
    if (!is_word && has_unit(field)) {
        if (!convert(translator, field, value, &number))
            return false;
        if (field->is_ttl) {
            draft->event.expires = expiry_after(draft->event.time, number);
            return true;
        }
        translator->value.count = 0;
        text_add_double(&translator->value, key->type == KEY_NUMBER ? number : round(number));
        value = text_slice(&translator->value);
    } else if (!is_word && key->type == KEY_TIME && parse_stamp(translator->file, value, &civil)) {
        draft->event.expires = resolve(translator, civil, false);
        return true;
    }
    return event_draft_set(draft, key, value, &translator->cause);
}

static bool set_field(Translator *translator, const RuleField *field) {
    const TemplatePart *last = last_group_part(field);
    Slice text =
        last ? slice_trim(pattern_group(translator->rule->pattern, last->group)) : SLICE("");
    Slice value = field->key->type == KEY_LIST ? fill_list(translator, field, text)
                                               : fill(translator, field, text);
    return set_value(translator, field, value);
}

static bool build_events(Translator *translator, Slice line) {
    const Rule *rule = translator->rule;
    Civil civil;
    if (rule->time_group
            ? !parse_stamp(translator->file, pattern_group(rule->pattern, rule->time_group), &civil)
            : !translator_take_stamp(translator->file, &line, &civil))
        return FAIL(&translator->cause, "the line has no valid time of the form '%s'%s",
                    translator->file->layouts.items[0],
                    rule->time_group || translator->file->time_at ? "" : " at its start");
    Time time = resolve(translator, civil, true);
    VEC_EACH (event, &rule->events) {
        event_draft_begin(&translator->draft, event->kind, time);
        VEC_EACH (field, &event->fields)
            if (!set_field(translator, field))
                return false;
        if (!event_draft_end(&translator->draft, &translator->cause))
            return false;
        translator->events[translator->event_count++] = translator->draft.event;
    }
    return true;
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
    VEC_EACH (rule, &file->rules) {
        Match match = pattern_search(rule->pattern, seen);
        if (match == MATCH_NONE)
            continue;
        translator->rule = rule;
        if (match == MATCH_TOO_COSTLY)
            return give_up(translator, rule->line);
        if (seen.length == line.length)
            return build_events(translator, line) ? LINE_CAUGHT : LINE_UNREADABLE;
        error_set(&translator->cause, "the line is longer than %d KiB", LONGEST_LINE >> 10);
        return LINE_UNREADABLE;
    }
    VEC_EACH (ignore, &file->ignores) {
        Match match = pattern_search(ignore->pattern, seen);
        if (match == MATCH_NONE)
            continue;
        translator->ignore = ignore;
        return match == MATCH_FOUND ? LINE_IGNORED
                                    : give_up(translator, ignore->node->start_mark.line + 1);
    }
    return LINE_UNMATCHED;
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
    names_free(&translator->own_names);
    arena_free(&translator->own_arena);
    free(translator);
}
