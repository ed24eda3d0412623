/* A recursive descent that evaluates as it parses. */
#include "parsers/kubernetes/cel.h"

#include "parsers/custom/pattern.h"

#include <ctype.h>
#include <math.h>

enum { MAX_DEPTH = 32 };

typedef enum ValueType {
    VALUE_UNKNOWN,
    VALUE_MISSING, /* This is an attribute that the device lacks, which only has() may ask for. */
    VALUE_BOOL,
    VALUE_NUMBER,
    VALUE_QUANTITY,
    VALUE_VERSION,
    VALUE_STRING,
    VALUE_DEVICE,
    VALUE_TABLE,  /* This is device.attributes or device.capacity. */
    VALUE_DOMAIN, /* This is such a table's part for the domain in `text`. */
} ValueType;

typedef struct Value {
    ValueType type;
    double number;
    Slice text;
    Dom table;
} Value;

typedef struct Evaluation {
    Slice rest, driver;
    Dom device;
    int depth;
    bool failed;
    Arena arena;
} Evaluation;

static const Value UNKNOWN = {VALUE_UNKNOWN};

static Value take_expression(Evaluation *cel);

static Value boolean(bool truth) {
    return (Value){VALUE_BOOL, truth};
}

static Truth truth_of(Value value) {
    if (value.type != VALUE_BOOL)
        return TRUTH_UNKNOWN;
    return value.number != 0 ? TRUTH_TRUE : TRUTH_FALSE;
}

static Value value_of(Truth truth) {
    return truth == TRUTH_UNKNOWN ? UNKNOWN : boolean(truth == TRUTH_TRUE);
}

static Value quantity_of(Slice text) {
    double amount = resource_quantity(text);
    return isnan(amount) ? UNKNOWN : (Value){VALUE_QUANTITY, amount};
}

/* MAJOR.MINOR.PATCH becomes one number. A version with a suffix is unknown. */
static Value version_of(Slice text) {
    enum { PARTS = 3, PART_LIMIT = 100000 };
    double number = 0;
    int64_t part;
    for (int i = 0; i < PARTS; i++) {
        if ((i && !slice_take(&text, ".")) || !slice_take_int(&text, &part) || part < 0 ||
            part >= PART_LIMIT)
            return UNKNOWN;
        number = number * PART_LIMIT + (double)part;
    }
    return text.length ? UNKNOWN : (Value){VALUE_VERSION, number};
}

static bool take(Evaluation *cel, const char *token) {
    cel->rest = slice_trim(cel->rest);
    return slice_take(&cel->rest, token);
}

static void expect(Evaluation *cel, const char *token) {
    cel->failed |= !take(cel, token);
}

static Slice take_identifier(Evaluation *cel) {
    cel->rest = slice_trim(cel->rest);
    size_t length = 0;
    while (length < cel->rest.length &&
           (isalnum((unsigned char)cel->rest.data[length]) || cel->rest.data[length] == '_'))
        length++;
    Slice word = slice_first(cel->rest, length);
    cel->rest = slice_from(cel->rest, length);
    cel->failed |= !length;
    return word;
}

static Value entry_value(Dom entry) {
    double number;
    if (dom_exists(dom_get(entry, "string")))
        return (Value){VALUE_STRING, .text = dom_get_text(entry, "string")};
    if (dom_exists(dom_get(entry, "bool")))
        return boolean(dom_is_true(dom_get(entry, "bool")));
    if (dom_exists(dom_get(entry, "version")))
        return version_of(dom_get_text(entry, "version"));
    if (dom_number(dom_get(entry, "int"), &number))
        return (Value){VALUE_NUMBER, number};
    return quantity_of(
        dom_text(dom_exists(dom_get(entry, "value")) ? dom_get(entry, "value") : entry));
}

/* A name without a domain is in the driver's. */
static Value look_up(const Evaluation *cel, Value domain, Slice name) {
    DOM_EACH (entry, domain.table) {
        Slice own_domain = cel->driver, own_name = entry.key;
        slice_cut(entry.key, "/", &own_domain, &own_name);
        if (slice_equal(own_domain, domain.text) && slice_equal(own_name, name))
            return entry_value(entry.value);
    }
    return (Value){VALUE_MISSING};
}

static Value member_of(const Evaluation *cel, Value owner, Slice name) {
    if (owner.type == VALUE_DOMAIN)
        return look_up(cel, owner, name);
    if (owner.type == VALUE_TABLE)
        return (Value){VALUE_DOMAIN, .text = name, .table = owner.table};
    if (owner.type == VALUE_DEVICE && slice_is(name, "driver"))
        return (Value){VALUE_STRING, .text = cel->driver};
    if (owner.type == VALUE_DEVICE && (slice_is(name, "attributes") || slice_is(name, "capacity")))
        return (Value){VALUE_TABLE, .table = dom_member(cel->device, name)};
    return UNKNOWN;
}

static Value change_case(Evaluation *cel, Slice text, int (*change)(int)) {
    char *copy = arena_string(&cel->arena, text.data, text.length);
    for (size_t i = 0; i < text.length; i++)
        copy[i] = (char)change((unsigned char)copy[i]);
    return (Value){VALUE_STRING, .text = {copy, text.length}};
}

static Value search(Evaluation *cel, Slice text, Slice expression) {
    Error unsupported;
    Pattern *pattern = pattern_compile(
        arena_string(&cel->arena, expression.data, expression.length), &unsupported);
    if (!pattern)
        return UNKNOWN;
    Match match = pattern_search(pattern, text);
    pattern_destroy(pattern);
    return match == MATCH_TOO_COSTLY ? UNKNOWN : boolean(match == MATCH_FOUND);
}

static Value call_on_string(Evaluation *cel, Slice text, Slice method, Value argument) {
    if (slice_is(method, "lowerAscii") || slice_is(method, "upperAscii"))
        return change_case(cel, text, slice_is(method, "lowerAscii") ? tolower : toupper);
    if (argument.type != VALUE_STRING)
        return UNKNOWN;
    const char *other = arena_string(&cel->arena, argument.text.data, argument.text.length);
    if (slice_is(method, "startsWith"))
        return boolean(slice_starts(text, other));
    if (slice_is(method, "endsWith"))
        return boolean(slice_ends(text, other));
    if (slice_is(method, "contains"))
        return boolean(slice_contains(text, other));
    return slice_is(method, "matches") ? search(cel, text, argument.text) : UNKNOWN;
}

static Value call_method(Evaluation *cel, Value owner, Slice method, Value argument) {
    if (owner.type == VALUE_STRING)
        return call_on_string(cel, owner.text, method, argument);
    if ((owner.type != VALUE_QUANTITY && owner.type != VALUE_VERSION) ||
        argument.type != owner.type)
        return UNKNOWN;
    int order = COMPARE(owner.number, argument.number);
    if (slice_is(method, "compareTo"))
        return (Value){VALUE_NUMBER, order};
    if (slice_is(method, "isGreaterThan"))
        return boolean(order > 0);
    return slice_is(method, "isLessThan") ? boolean(order < 0) : UNKNOWN;
}

static Value call_function(Slice name, Value argument) {
    if (slice_is(name, "has"))
        return argument.type == VALUE_UNKNOWN ? UNKNOWN : boolean(argument.type != VALUE_MISSING);
    if (argument.type != VALUE_STRING)
        return UNKNOWN;
    if (slice_is(name, "quantity"))
        return quantity_of(argument.text);
    return slice_is(name, "semver") ? version_of(argument.text) : UNKNOWN;
}

/* The opening bracket is taken already. A call with several arguments fails the whole. */
static Value take_argument(Evaluation *cel) {
    if (take(cel, ")"))
        return UNKNOWN;
    Value argument = take_expression(cel);
    expect(cel, ")");
    return argument;
}

static Value take_string(Evaluation *cel, char quote) {
    Slice text = {0};
    cel->failed |= !slice_take_field(&cel->rest, quote, &text) || slice_contains(text, "\\");
    return (Value){VALUE_STRING, .text = text};
}

static Value take_primary(Evaluation *cel) {
    int64_t number;
    if (take(cel, "("))
        return take_argument(cel);
    if (take(cel, "'"))
        return take_string(cel, '\'');
    if (take(cel, "\""))
        return take_string(cel, '"');
    if (slice_take_int(&cel->rest, &number))
        return (Value){VALUE_NUMBER, (double)number};
    Slice word = take_identifier(cel);
    if (take(cel, "("))
        return call_function(word, take_argument(cel));
    if (slice_is(word, "true") || slice_is(word, "false"))
        return boolean(slice_is(word, "true"));
    return slice_is(word, "device") ? (Value){VALUE_DEVICE} : UNKNOWN;
}

static Value take_operand(Evaluation *cel) {
    size_t negations = 0;
    while (take(cel, "!"))
        negations++;
    Value value = take_primary(cel);
    while (!cel->failed) {
        if (take(cel, "[")) {
            Value key = take_expression(cel);
            expect(cel, "]");
            value = key.type == VALUE_STRING ? member_of(cel, value, key.text) : UNKNOWN;
        } else if (take(cel, ".")) {
            Slice name = take_identifier(cel);
            value = take(cel, "(") ? call_method(cel, value, name, take_argument(cel))
                                   : member_of(cel, value, name);
        } else {
            break;
        }
    }
    return negations % 2 ? value_of(TRUTH_TRUE - truth_of(value)) : value;
}

static bool are_comparable(Value a, Value b) {
    return a.type == b.type && a.type >= VALUE_BOOL && a.type <= VALUE_STRING;
}

static Truth equals(Value a, Value b) {
    if (!are_comparable(a, b))
        return TRUTH_UNKNOWN;
    return a.number == b.number && slice_equal(a.text, b.text) ? TRUTH_TRUE : TRUTH_FALSE;
}

static Value take_membership(Evaluation *cel, Value item) {
    if (!take(cel, "[")) {
        Value domain = take_operand(cel);
        if (domain.type != VALUE_DOMAIN || item.type != VALUE_STRING)
            return UNKNOWN;
        return boolean(look_up(cel, domain, item.text).type != VALUE_MISSING);
    }
    Truth found = TRUTH_FALSE;
    for (; !cel->failed && !take(cel, "]"); take(cel, ",")) {
        Truth is_it = equals(item, take_expression(cel));
        found = MAX(found, is_it);
    }
    return value_of(found);
}

static Value take_comparison(Evaluation *cel) {
    static const struct {
        const char *token;
        bool if_less, if_equal, if_greater;
    } ORDERS[] = {{"<=", true, true, false},
                  {">=", false, true, true},
                  {"<", true, false, false},
                  {">", false, false, true}};
    Value left = take_operand(cel);
    if (take(cel, "=="))
        return value_of(equals(left, take_operand(cel)));
    if (take(cel, "!="))
        return value_of(TRUTH_TRUE - equals(left, take_operand(cel)));
    if (take(cel, "in"))
        return take_membership(cel, left);
    for (size_t i = 0; i < COUNT_OF(ORDERS); i++) {
        if (!take(cel, ORDERS[i].token))
            continue;
        Value right = take_operand(cel);
        if (left.type != VALUE_NUMBER || right.type != VALUE_NUMBER)
            return UNKNOWN;
        if (left.number == right.number)
            return boolean(ORDERS[i].if_equal);
        return boolean(left.number < right.number ? ORDERS[i].if_less : ORDERS[i].if_greater);
    }
    return left;
}

/* As in CEL, one side that settles && or || does so whatever the other is. */
static Value take_conjunction(Evaluation *cel) {
    Value value = take_comparison(cel);
    while (!cel->failed && take(cel, "&&")) {
        Truth right = truth_of(take_comparison(cel));
        value = value_of(MIN(truth_of(value), right));
    }
    return value;
}

static Value take_expression(Evaluation *cel) {
    cel->failed |= cel->depth == MAX_DEPTH;
    if (cel->failed)
        return UNKNOWN;
    cel->depth++;
    Value value = take_conjunction(cel);
    while (!cel->failed && take(cel, "||")) {
        Truth right = truth_of(take_conjunction(cel));
        value = value_of(MAX(truth_of(value), right));
    }
    cel->depth--;
    return value;
}

Truth cel_evaluate(Slice expression, Slice driver, Dom device) {
    Evaluation cel = {expression, driver, device};
    Truth truth = truth_of(take_expression(&cel));
    arena_free(&cel.arena);
    return cel.failed || slice_trim(cel.rest).length ? TRUTH_UNKNOWN : truth;
}
