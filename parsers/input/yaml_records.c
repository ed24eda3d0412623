/* Records are told apart by their indentation, so that a huge list is never whole in memory and one
 * broken item does not take the others with it. libyaml then parses each. */
#include "parsers/input/yaml_records.h"

#include "parsers/input/paste.h"

#include <yaml.h>

enum { MAX_RECORD = 64 << 20, MAX_DEPTH = 200 };

typedef struct Level {
    bool is_mapping;
    size_t members; /* Keys and values both count. */
} Level;

typedef struct Converter {
    Text *json;
    Level levels[MAX_DEPTH];
    size_t depth;
} Converter;

static void add_string(Text *json, Slice text) {
    text_add_char(json, '"');
    for (size_t i = 0; i < text.length; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c < ' ' || c == '"' || c == '\\')
            text_printf(json, "\\u%04x", c);
        else
            text_add_char(json, (char)c);
    }
    text_add_char(json, '"');
}

static void add_scalar(Text *json, const yaml_event_t *event, bool is_key) {
    Slice text = {(const char *)event->data.scalar.value, event->data.scalar.length};
    bool is_plain = !is_key && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    int64_t number;
    if (is_plain && slice_to_int(text, &number))
        text_add_int(json, number);
    else if (is_plain && (slice_is(text, "true") || slice_is(text, "false")))
        text_add(json, text);
    else if (is_plain && (!text.length || slice_is(text, "null") || slice_is(text, "~")))
        text_add_string(json, "null");
    else
        add_string(json, text);
}

/* It writes what stands before the next node, and says whether that node is a key. */
static bool begin_node(Converter *converter) {
    if (!converter->depth)
        return false;
    Level *level = &converter->levels[converter->depth - 1];
    bool is_value = level->is_mapping && level->members % 2;
    if (level->members++)
        text_add_char(converter->json, is_value ? ':' : ',');
    return level->is_mapping && !is_value;
}

/* It returns NULL, or why the event has no form in JSON. */
static const char *convert_event(Converter *converter, const yaml_event_t *event) {
    bool is_mapping = event->type == YAML_MAPPING_START_EVENT;
    if (event->type == YAML_ALIAS_EVENT)
        return "an alias is not supported here";
    if (event->type == YAML_SCALAR_EVENT) {
        add_scalar(converter->json, event, begin_node(converter));
    } else if (is_mapping || event->type == YAML_SEQUENCE_START_EVENT) {
        if (converter->depth == MAX_DEPTH)
            return "it is nested too deeply";
        begin_node(converter);
        converter->levels[converter->depth++] = (Level){is_mapping};
        text_add_char(converter->json, is_mapping ? '{' : '[');
    } else if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT) {
        text_add_char(converter->json,
                      converter->levels[--converter->depth].is_mapping ? '}' : ']');
    }
    return NULL;
}

static bool convert(YamlRecords *records) {
    Converter converter = {&records->json};
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)records->text.items,
                                 records->text.count);
    records->json.count = 0;
    const char *problem = NULL;
    size_t line = 0;
    for (bool is_over = false; !is_over && !problem;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event)) {
            problem = parser.problem ? parser.problem : "it is too large";
            line = parser.problem_mark.line;
            break;
        }
        problem = convert_event(&converter, &event);
        line = event.start_mark.line;
        is_over = event.type == YAML_DOCUMENT_END_EVENT || event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    if (problem)
        series_malformed(records->reading->series,
                         (Ref){records->ref.source, records->ref.line + (uint32_t)line},
                         "not valid YAML: %s", problem);
    return !problem && records->json.count;
}

static size_t indent_of(Slice line) {
    size_t indent = 0;
    while (indent < line.length && line.data[indent] == ' ')
        indent++;
    return indent;
}

static bool is_filler(Slice line) {
    line = slice_trim(line);
    return !line.length || line.data[0] == '#';
}

static bool opens_container(const YamlRecords *records, Slice line) {
    return slice_take(&line, records->container) && slice_is(slice_trim(line), ":");
}

static bool parts_documents(Slice line) {
    if (indent_of(line) > 0)
        return false;
    return slice_starts(line, "---") || poll_stamp_matches(line) || line_is_prompt(line);
}

/* A document that follows with nothing between repeats the first key. */
static bool ends_record(const YamlRecords *records, Slice line) {
    Slice key;
    if (parts_documents(line))
        return true;
    if (is_filler(line))
        return false;
    if (records->is_item)
        return indent_of(line) <= records->item_indent;
    return opens_container(records, line) ||
           (indent_of(line) == 0 && slice_cut(line, ":", &key, NULL) && !slice_starts(key, "-") &&
            slice_equal(slice_first(text_slice(&records->text), key.length + 1),
                        slice_first(line, key.length + 1)));
}

static bool next_line(YamlRecords *records) {
    return records->has_line ||
           (records->has_line = reading_line(records->reading, &records->line));
}

/* It moves to the first line of the next record. */
static bool seek_record(YamlRecords *records) {
    for (Stamp poll; next_line(records); records->has_line = false) {
        Slice line = records->line;
        if (parts_documents(line)) {
            records->in_container = false;
            if (poll_stamp_read(records->reading, line, &poll))
                poll_listener_call(records->on_poll, poll);
        } else if (opens_container(records, line)) {
            records->in_container = true;
        } else if (!is_filler(line)) {
            /* A file that has lost its head begins with an item too. */
            records->item_indent = indent_of(line);
            records->is_item = slice_starts(slice_from(line, records->item_indent), "- ") &&
                               (records->in_container || records->item_indent == 0);
            records->in_container &= records->is_item;
            return true;
        }
    }
    return false;
}

static bool ends_headless_part(const YamlRecords *records, Slice line) {
    return !records->is_item && records->item_indent > 0 && !is_filler(line) &&
           indent_of(line) == 0;
}

static void copy_record(YamlRecords *records) {
    records->ref = records->reading->ref;
    records->text.count = 0;
    do {
        if (records->text.count <= MAX_RECORD) {
            text_add(&records->text, records->line);
            text_add_char(&records->text, '\n');
        }
        records->has_line = false;
    } while (next_line(records) && !ends_record(records, records->line) &&
             !ends_headless_part(records, records->line));
    if (records->is_item) /* Without its dash, the item is a document. */
        records->text.items[records->item_indent] = ' ';
}

bool yaml_records_next(YamlRecords *records) {
    while (seek_record(records)) {
        copy_record(records);
        if (records->text.count > MAX_RECORD)
            series_malformed(records->reading->series, records->ref,
                             "this YAML record is larger than %d MiB", MAX_RECORD >> 20);
        else if (convert(records))
            return true;
    }
    return false;
}

void yaml_records_free(YamlRecords *records) {
    vec_free(&records->text);
    vec_free(&records->json);
}
