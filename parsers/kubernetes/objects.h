/* Turns one object of the API into facts, whichever file it came from. */
#pragma once

#include "parsers/kubernetes/facts.h"
#include "parsers/kubernetes/values.h"

typedef struct ObjectReader {
    Kubernetes *facts;
    Reading *reading;
    Names *names;
    DomParser *parser;
    /* The caller sets these for each record. */
    Slice text;
    Ref ref;
    Version given;    /* This has what the record says around the object, such as who wrote it. */
    uint32_t listing; /* This is the one being read, as an index + 1, or 0. */

    Map latest[OBJECT_KIND_COUNT]; /* This is the index + 1 of each UID's latest version. */
    uint32_t audit;                /* This is the index + 1 of this file's AuditSpan, or 0. */
    int64_t newest_number;
    Text scratch;
} ObjectReader;

ObjectReader object_reader_open(Kubernetes *facts, Reading *reading);
void object_reader_close(ObjectReader *reader);

/* It skips an object of a kind that says nothing about GPUs. */
void object_read(ObjectReader *reader, Dom object);
/* It reads an entry of the audit log. */
void audit_entry_read(ObjectReader *reader, Dom entry);

/* Each reads one kind. `version` has what the metadata says. */
void pod_object_read(ObjectReader *reader, Dom object, const Version *version,
                     const PodVersion *previous);
void node_object_read(ObjectReader *reader, Dom object, const Version *version);
void claim_object_read(ObjectReader *reader, Dom object, const Version *version);
void slice_object_read(ObjectReader *reader, Dom object, const Version *version);
void event_object_read(ObjectReader *reader, Dom object);

Version version_read(ObjectReader *reader, Dom object);
/* It gives NAMESPACE/NAME, or NAME, from an object with those two members. */
Name object_name(ObjectReader *reader, Dom reference);
/* It gives the record's first line that has the text, or else the record's first line. */
Ref object_line(const ObjectReader *reader, Slice text);

static inline Name object_word(ObjectReader *reader, Dom value) {
    return names_add(reader->names, dom_text(value));
}

static inline Name object_json(ObjectReader *reader, Dom value) {
    return dom_exists(value) ? names_add(reader->names, dom_write(reader->parser, value)) : NO_NAME;
}
