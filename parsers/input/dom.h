/* This is simdjson behind a C header, for JSON that comes by the gigabyte.
 *
 * A value that is absent, or of another type than asked for, reads as empty, so that a path can be
 * followed without a test at each step. Values last until their parser's next dom_parse. */
#pragma once

#ifdef __cplusplus
#include <cstddef>
extern "C" {
struct Slice {
    const char *data;
    size_t length;
};
#else
#include "core/base/slice.h"
#endif

typedef struct DomParser DomParser;

/* All zero is absent. */
typedef struct Dom {
    const void *document;
    size_t position;
} Dom;

/* A cursor walks an array's items or an object's members. */
typedef struct DomCursor {
    Dom next, end;
    Dom value;
    Slice key; /* This is empty in an array. */
    bool in_object;
} DomCursor;

DomParser *dom_parser_create(void);
void dom_parser_destroy(DomParser *parser);
/* It returns NULL, or else what is wrong with the text. */
const char *dom_parse(DomParser *parser, Slice text, Dom *root);

/* A member whose value is null is absent. */
Dom dom_member(Dom value, Slice key);
Slice dom_text(Dom value);
bool dom_number(Dom value, double *number);
bool dom_is_true(Dom value);
DomCursor dom_cursor(Dom container);
bool dom_next(DomCursor *cursor);
/* It gives the value as JSON on one line, which lasts until the parser's next call of this. */
Slice dom_write(DomParser *parser, Dom value);

#ifdef __cplusplus
}
#else
#define dom_get(object, literal) dom_member(object, SLICE(literal))
#define dom_get_text(object, literal) dom_text(dom_get(object, literal))
/* `cursor.value` is each item or member in turn. */
#define DOM_EACH(cursor, container)                                                                \
    for (DomCursor cursor = dom_cursor(container); dom_next(&cursor);)

static inline bool dom_exists(Dom value) {
    return value.document;
}

static inline bool dom_has_items(Dom container) {
    DomCursor cursor = dom_cursor(container);
    return dom_next(&cursor);
}
#endif
