/* This reads events and ads in XML: <c> records, with or without a root element. Each is parsed on
 * its own, so that a broken one costs only itself. */
#include "parsers/htcondor/classad/classad.h"
#include "parsers/htcondor/condor.h"
#include "parsers/input/poll_stamp.h"

#include <expat.h>

enum { MAX_DEPTH = 64, MAX_VALUE = 16 << 20 };

typedef struct Xml {
    XML_Parser parser;
    Record record;
    bool in_record, complete;
    bool skipping;   /* The rest of a broken record is being skipped. */
    int depth;       /* This many elements are open. */
    int field_depth; /* This is the depth of the <a> being read, and 0 between fields. */
    uint32_t field_line;
    Text name, value, characters;
    const char *refusal; /* This names the limit that the record went past. */
} Xml;

static int detect(Slice head, const char *path) {
    bool ours =
        slice_contains(head, "<a n=\"MyType\">") || slice_contains(head, "<a n=\"ProcId\">");
    return ours ? 95 : 0;
}

static void begin_field(Xml *xml, Slice name) {
    if (attribute_is_wrapper(name))
        return;
    xml->field_depth = xml->depth;
    xml->field_line = xml->record.reading->ref.line;
    xml->name.count = xml->value.count = 0;
    text_add(&xml->name, name);
}

/* A separator goes before each item of a list or ad but the first. */
static void separate(Text *value, const char *separator) {
    if (value->count && !strchr("[{ ", value->items[value->count - 1]))
        text_add_string(value, separator);
}

static void refuse(Xml *xml, const char *why) {
    xml->refusal = why;
    XML_StopParser(xml->parser, false);
}

/* This gives the ClassAd text that an element's start stands for. */
static const char *opening_text(const char *tag, const char *argument) {
    static const char *const TEXTS[][2] = {
        {"c", "["}, {"l", "{"}, {"un", "undefined"}, {"er", "error"}};
    if (strcmp(tag, "b") == 0)
        return *argument == 't' ? "true" : "false";
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++)
        if (strcmp(tag, TEXTS[i][0]) == 0)
            return TEXTS[i][1];
    return "";
}

static void begin_element(void *context, const char *tag, const char **attributes) {
    Xml *xml = context;
    const char *argument = attributes[0] ? attributes[1] : "";
    if (++xml->depth > MAX_DEPTH)
        refuse(xml, "nested more than 64 deep");
    xml->characters.count = 0;
    if (!xml->field_depth) {
        if (strcmp(tag, "a") == 0)
            begin_field(xml, slice_of(argument));
    } else if (strcmp(tag, "a") == 0) {
        separate(&xml->value, ";");
        text_printf(&xml->value, " %s = ", argument);
    } else {
        separate(&xml->value, ",");
        text_add_string(&xml->value, opening_text(tag, argument));
    }
}

static void end_element(void *context, const char *tag) {
    Xml *xml = context;
    int depth = xml->depth--;
    xml->complete = depth == 1;
    if (!xml->field_depth)
        return;
    if (depth == xml->field_depth) {
        record_add(&xml->record, text_slice(&xml->name), text_slice(&xml->value), xml->field_line);
        xml->field_depth = 0;
    } else if (strcmp(tag, "s") == 0) {
        classad_print_string(&xml->value, text_slice(&xml->characters));
    } else if (strcmp(tag, "c") == 0 || strcmp(tag, "l") == 0) {
        text_add_string(&xml->value, *tag == 'c' ? " ]" : "}");
    } else {
        text_add(&xml->value, slice_trim(text_slice(&xml->characters)));
    }
    xml->characters.count = 0;
}

static void add_characters(void *context, const char *text, int length) {
    Xml *xml = context;
    if (xml->characters.count < MAX_VALUE)
        text_add(&xml->characters, (Slice){text, (size_t)length});
    else
        refuse(xml, "a value is longer than 16 MiB");
}

static void begin_record(Xml *xml) {
    /* Whatever HTCondor copied into a string, the reader has made UTF-8 of it. */
    XML_ParserReset(xml->parser, "UTF-8");
    XML_SetUserData(xml->parser, xml);
    XML_SetElementHandler(xml->parser, begin_element, end_element);
    XML_SetCharacterDataHandler(xml->parser, add_characters);
    record_clear(&xml->record);
    xml->record.ref = xml->record.reading->ref;
    xml->in_record = true;
    xml->complete = xml->skipping = false;
    xml->depth = xml->field_depth = 0;
    xml->refusal = NULL;
}

static void feed(Condor *condor, Xml *xml, Slice line) {
    /* Expat may hold back a line's end unless it is told that the record is over. */
    bool last =
        slice_starts(line, "</c>") || (slice_starts(line, "<c>") && slice_ends(line, "</c>"));
    bool good = XML_Parse(xml->parser, line.data, (int)MIN(line.length, MAX_VALUE), last);
    if (xml->complete)
        condor_take_record(condor, &xml->record);
    else if (!good)
        reading_malformed(xml->record.reading, "not valid XML: %s",
                          xml->refusal ? xml->refusal
                                       : XML_ErrorString(XML_GetErrorCode(xml->parser)));
    xml->in_record = good && !xml->complete;
    xml->skipping = !good && !xml->complete;
}

static void drop_open_record(Xml *xml) {
    if (xml->in_record)
        series_malformed(xml->record.reading->series, xml->record.ref,
                         "this XML record is cut short");
}

static bool is_framing(Slice line) {
    return !line.length || slice_starts(line, "<?") || slice_starts(line, "<!") ||
           slice_ends(line, "classads>") || slice_is(line, "...");
}

static bool read_xml(void *state, Reading *reading) {
    Xml xml = {XML_ParserCreate(NULL), {reading}};
    for (Slice line; reading_line(reading, &line);) {
        if (slice_starts(line, "<c>")) {
            drop_open_record(&xml);
            begin_record(&xml);
        }
        if (xml.in_record)
            feed(state, &xml, line);
        else if (!poll_stamp_read(reading, line, &xml.record.poll) && !xml.skipping &&
                 !is_framing(slice_trim(line)))
            reading_malformed(reading, "text outside any <c> record: %.*s", SLICE_ARG(line));
    }
    drop_open_record(&xml);
    condor_extent(state, reading->ref.source)->last_poll = xml.record.poll.time;
    XML_ParserFree(xml.parser);
    record_free(&xml.record);
    vec_free(&xml.name);
    vec_free(&xml.value);
    vec_free(&xml.characters);
    return true;
}

const Format FORMAT_CONDOR_XML = {
    "htcondor-xml", "HTCondor's event log, job ads or slot ads in XML", detect, read_xml};
