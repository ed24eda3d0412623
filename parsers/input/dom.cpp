/* simdjson has no C interface, so this one file is C++. Its values and iterators are each a
 * document and a position in it, which is what a Dom holds. */
#include "parsers/input/dom.h"

#include <cstring>
#include <simdjson.h>

using simdjson::dom::array;
using simdjson::dom::element;
using simdjson::dom::object;

struct DomParser {
    simdjson::dom::parser parser;
    std::string padded, written;
};

template <typename To, typename From> static To recast(const From &from) {
    static_assert(sizeof(To) == sizeof(From) && std::is_trivially_copyable<From>::value &&
                      std::is_trivially_copyable<To>::value,
                  "this release of simdjson lays its values out differently");
    To to;
    std::memcpy(static_cast<void *>(&to), &from, sizeof to);
    return to;
}

template <typename Type> static bool read_as(Dom value, Type &typed) {
    return value.document && !recast<element>(value).get(typed);
}

DomParser *dom_parser_create(void) {
    return new DomParser;
}

void dom_parser_destroy(DomParser *parser) {
    delete parser;
}

const char *dom_parse(DomParser *parser, Slice text, Dom *root) {
    /* simdjson reads a little past the end of its input. */
    if (parser->padded.size() < text.length + simdjson::SIMDJSON_PADDING)
        parser->padded.resize(text.length + simdjson::SIMDJSON_PADDING);
    std::memcpy(&parser->padded[0], text.data, text.length);
    element parsed;
    auto error = parser->parser.parse(parser->padded.data(), text.length, false).get(parsed);
    *root = error ? Dom{} : recast<Dom>(parsed);
    return error ? simdjson::error_message(error) : nullptr;
}

Dom dom_member(Dom value, Slice key) {
    object members;
    element found;
    if (!read_as(value, members) || members.at_key({key.data, key.length}).get(found))
        return Dom{};
    return found.is_null() ? Dom{} : recast<Dom>(found);
}

Slice dom_text(Dom value) {
    std::string_view text;
    return read_as(value, text) ? Slice{text.data(), text.size()} : Slice{"", 0};
}

bool dom_number(Dom value, double *number) {
    return read_as(value, *number);
}

bool dom_is_true(Dom value) {
    bool truth = false;
    return read_as(value, truth) && truth;
}

DomCursor dom_cursor(Dom container) {
    DomCursor cursor{};
    array items;
    object members;
    if (read_as(container, items)) {
        cursor.next = recast<Dom>(items.begin());
        cursor.end = recast<Dom>(items.end());
    } else if (read_as(container, members)) {
        cursor.next = recast<Dom>(members.begin());
        cursor.end = recast<Dom>(members.end());
        cursor.in_object = true;
    }
    return cursor;
}

bool dom_next(DomCursor *cursor) {
    if (cursor->next.position == cursor->end.position)
        return false;
    if (cursor->in_object) {
        auto member = recast<object::iterator>(cursor->next);
        cursor->key = Slice{member.key().data(), member.key().size()};
        cursor->value = recast<Dom>(member.value());
        cursor->next = recast<Dom>(++member);
    } else {
        auto item = recast<array::iterator>(cursor->next);
        cursor->value = recast<Dom>(*item);
        cursor->next = recast<Dom>(++item);
    }
    return true;
}

Slice dom_write(DomParser *parser, Dom value) {
    parser->written = value.document ? simdjson::minify(recast<element>(value)) : "null";
    return Slice{parser->written.data(), parser->written.size()};
}
