/* TORQUE's qstat -x: a <Data> document for each poll, with a <Job> for each job. */
#include "parsers/input/poll_stamp.h"
#include "parsers/pbs/pbs.h"

#include <expat.h>

enum { JOB_DEPTH = 2, DEEPEST = 4, MAX_DEPTH = 64, MAX_VALUE = 16 << 20 };

typedef struct Xml {
    Listing listing;
    XML_Parser parser; /* NULL between documents */
    int depth;
    bool complete, stamped;
    const char *refusal; /* the limit that the document went past */
    Text name, value;    /* Resource_List.nodes, and its text so far */
    size_t name_lengths[DEEPEST + 1];
} Xml;

static int detect(Slice head, const char *path) {
    return slice_contains(head, "<Data>") && slice_contains(head, "<Job_Id>") ? 95 : 0;
}

static void refuse(Xml *xml, const char *why) {
    xml->refusal = why;
    XML_StopParser(xml->parser, false);
}

static void begin_element(void *context, const char *name, const char **attributes) {
    Xml *xml = context;
    if (xml->depth >= MAX_DEPTH)
        refuse(xml, "nested more than 64 deep");
    xml->value.count = 0;
    if (++xml->depth <= JOB_DEPTH || xml->depth > DEEPEST)
        return;
    xml->name_lengths[xml->depth] = xml->name.count;
    if (xml->name.count)
        text_add_char(&xml->name, '.');
    text_add_string(&xml->name, name);
}

static void end_element(void *context, const char *name) {
    Xml *xml = context;
    Listing *listing = &xml->listing;
    int depth = xml->depth--;
    xml->complete = depth == 1;
    if (depth == JOB_DEPTH)
        listing_end_job(listing);
    if (depth <= JOB_DEPTH || depth > DEEPEST)
        return;
    if (slice_is(text_slice(&xml->name), "Job_Id"))
        listing_job(listing, text_slice(&xml->value), listing->reading->ref);
    else
        listing_set(listing, text_slice(&xml->name), text_slice(&xml->value),
                    listing->reading->ref);
    xml->name.count = xml->name_lengths[depth];
}

static void add_text(void *context, const char *text, int length) {
    Xml *xml = context;
    if (xml->value.count < MAX_VALUE)
        text_add(&xml->value, (Slice){text, (size_t)length});
    else
        refuse(xml, "a value is longer than 16 MiB");
}

static void close_document(Xml *xml) {
    XML_ParserFree(xml->parser);
    xml->parser = NULL;
    xml->listing.in_job = false; /* half a job says too little */
}

static void open_document(Xml *xml) {
    /* Whatever qstat copied into a job's name, the reader has made UTF-8 of it. */
    xml->parser = XML_ParserCreate("UTF-8");
    XML_SetUserData(xml->parser, xml);
    XML_SetElementHandler(xml->parser, begin_element, end_element);
    XML_SetCharacterDataHandler(xml->parser, add_text);
    xml->depth = 0;
    xml->name.count = 0;
    xml->complete = false;
    xml->refusal = NULL;
    if (!xml->stamped)
        listing_poll(&xml->listing, NO_STAMP, false, xml->listing.reading->ref);
    xml->stamped = false;
}

static void feed(Xml *xml, Slice text) {
    enum { PIECE = 1 << 20 };
    for (; text.length && xml->parser; text = slice_from(text, PIECE))
        if (XML_Parse(xml->parser, text.data, (int)MIN(text.length, PIECE), false) !=
            XML_STATUS_OK) {
            reading_malformed(
                xml->listing.reading, "not valid XML (%s); the rest of this listing is skipped",
                xml->refusal ? xml->refusal : XML_ErrorString(XML_GetErrorCode(xml->parser)));
            close_document(xml);
        }
}

static void abandon_document(Xml *xml) {
    if (!xml->parser)
        return;
    reading_malformed(xml->listing.reading, "the XML is cut short");
    close_document(xml);
}

static void read_line(Xml *xml, Slice line) {
    while (line.length) {
        Slice before, piece = line, after = {0};
        if (!xml->parser) {
            if (!slice_cut(line, "<Data>", &before, NULL))
                break;
            piece = line = slice_from(line, before.length);
            open_document(xml);
        }
        bool closes = slice_cut(line, "</Data>", NULL, &after);
        piece.length -= after.length;
        feed(xml, piece);
        /* Expat may hold back a short piece until more comes. */
        if (closes && xml->parser)
            XML_Parse(xml->parser, "", 0, true);
        if (xml->parser && xml->complete)
            close_document(xml);
        else if (closes)
            abandon_document(xml);
        line = after;
    }
}

static bool read_xml(void *state, Reading *reading) {
    Xml xml = {.listing = {.pbs = state, .reading = reading}};
    reading->long_lines = true;
    for (Slice line; reading_line(reading, &line);) {
        if (poll_stamp_matches(line)) {
            abandon_document(&xml);
            xml.stamped = listing_take_stamp(&xml.listing, line);
        } else {
            read_line(&xml, line);
        }
    }
    abandon_document(&xml);
    listing_close(&xml.listing);
    vec_free(&xml.name);
    vec_free(&xml.value);
    return true;
}

const Format FORMAT_QSTAT_XML = {"qstat-xml", "TORQUE `qstat -f -x`, once or polled", detect,
                                 read_xml};
