/* This parses text by precedence climbing. A parse function returns NULL once anything has
 * failed. */
#include "parsers/htcondor/classad/tree.h"

typedef struct Parser {
    Arena *arena;
    Slice rest;
    int depth;
    const char *problem;
} Parser;

typedef struct Spelling {
    const char *text;
    Operator op;
    int binding; /* A higher one binds tighter. */
} Spelling;

/* A spelling comes before any that is its prefix. */
static const Spelling BINARY[] = {
    {"||", OP_OR, 1},         {"&&", OP_AND, 2},         {"|", OP_BIT_OR, 3},
    {"^", OP_BIT_XOR, 4},     {"&", OP_BIT_AND, 5},      {"==", OP_EQUAL, 6},
    {"!=", OP_UNEQUAL, 6},    {"=?=", OP_IS, 6},         {"=!=", OP_ISNT, 6},
    {"isnt", OP_ISNT, 6},     {"is", OP_IS, 6},          {">>>", OP_SHIFT_UNSIGNED, 8},
    {"<<", OP_SHIFT_LEFT, 8}, {">>", OP_SHIFT_RIGHT, 8}, {"<=", OP_AT_MOST, 7},
    {">=", OP_AT_LEAST, 7},   {"<", OP_LESS, 7},         {">", OP_GREATER, 7},
    {"+", OP_ADD, 9},         {"-", OP_SUBTRACT, 9},     {"*", OP_MULTIPLY, 10},
    {"/", OP_DIVIDE, 10},     {"%", OP_REMAINDER, 10},
};

static const Spelling UNARY[] = {
    {"!", OP_NOT}, {"-", OP_NEGATE}, {"+", OP_PLUS}, {"~", OP_COMPLEMENT}};

static const Expr *parse_expression(Parser *parser);

static const Expr *fail(Parser *parser, const char *problem) {
    parser->problem = parser->problem ? parser->problem : problem;
    return NULL;
}

static bool is_name_start(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static size_t word_length(Slice text) {
    size_t length = 0;
    while (length < text.length &&
           (is_name_start(text.data[length]) || is_digit(text.data[length])))
        length++;
    return length;
}

bool classad_take_name(Slice *cursor, Slice *name) {
    while (cursor->length && !is_name_start(cursor->data[0]))
        *cursor = slice_from(*cursor, 1);
    *name = slice_first(*cursor, word_length(*cursor));
    *cursor = slice_from(*cursor, name->length);
    return name->length;
}

/* This gives the next character after any blanks, or 0 at the end. */
static char peek(Parser *parser) {
    while (parser->rest.length && is_blank(parser->rest.data[0]))
        parser->rest = slice_from(parser->rest, 1);
    return parser->rest.length ? parser->rest.data[0] : '\0';
}

static bool comes_next(Parser *parser, const char *token) {
    peek(parser);
    return is_name_start(token[0])
               ? slice_is_nocase(slice_first(parser->rest, word_length(parser->rest)), token)
               : slice_starts(parser->rest, token);
}

static bool take(Parser *parser, const char *token) {
    bool found = comes_next(parser, token);
    parser->rest = slice_from(parser->rest, found ? strlen(token) : 0);
    return found;
}

static Expr *node(Parser *parser, Operator op, const Expr *const *operands, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!operands[i])
            return NULL;
    Expr *expr = arena_new(parser->arena, Expr);
    expr->op = op;
    expr->count = count;
    expr->operands = count ? arena_copy(parser->arena, operands, count * sizeof *operands) : NULL;
    return expr;
}

static const Expr *pair(Parser *parser, Operator op, const Expr *left, const Expr *right) {
    return node(parser, op, (const Expr *[]){left, right}, 2);
}

static const Expr *literal(Parser *parser, Value value) {
    Expr *expr = node(parser, OP_LITERAL, NULL, 0);
    expr->literal = value;
    return expr;
}

static const Expr *named(Expr *expr, Slice name) {
    if (expr)
        expr->name = name;
    return expr;
}

/* A backslash before any other character stays, as it does in the old syntax of -long output. */
static bool take_quoted(Parser *parser, Slice *content) {
    Slice text = parser->rest;
    size_t end = 1, length = 0;
    while (end < text.length && text.data[end] != text.data[0])
        end += text.data[end] == '\\' ? 2 : 1;
    if (end >= text.length)
        return fail(parser, "a quote is not closed");
    char *bytes = arena_alloc(parser->arena, end);
    for (size_t at = 1; at < end; at++) {
        char c = text.data[at];
        if (c == '\\' && text.data[at + 1] && strchr("\\\"'nt", text.data[at + 1])) {
            c = text.data[++at];
            c = c == 'n' ? '\n' : c == 't' ? '\t' : c;
        }
        bytes[length++] = c;
    }
    *content = (Slice){bytes, length};
    parser->rest = slice_from(text, end + 1);
    return true;
}

static bool take_name(Parser *parser, Slice *name) {
    if (peek(parser) == '\'')
        return take_quoted(parser, name);
    if (!is_name_start(peek(parser)))
        return fail(parser, "a name or a value is missing");
    classad_take_name(&parser->rest, name);
    name->data = arena_string(parser->arena, name->data, name->length);
    return true;
}

static const Expr *parse_number(Parser *parser) {
    Slice text = parser->rest;
    size_t end = 0;
    while (end < text.length &&
           (is_digit(text.data[end]) || text.data[end] == '.' || (text.data[end] | 0x20) == 'e' ||
            (end && (text.data[end - 1] | 0x20) == 'e' &&
             (text.data[end] == '-' || text.data[end] == '+'))))
        end++;
    parser->rest = slice_from(text, end);
    text.length = end;
    int64_t integer;
    double real;
    if (slice_to_int(text, &integer))
        return literal(parser, int_value(integer));
    return slice_to_double(text, &real) ? literal(parser, real_value(real))
                                        : fail(parser, "a number is malformed");
}

static Expr *parse_items(Parser *parser, Operator op, const char *closer) {
    VEC(const Expr *) items = {0};
    while (!parser->problem && !take(parser, closer)) {
        const Expr *item = parse_expression(parser);
        vec_push(&items, item);
        if (!take(parser, ",") && !comes_next(parser, closer))
            fail(parser, "a list is not closed");
    }
    Expr *expr = parser->problem ? NULL : node(parser, op, items.items, items.count);
    vec_free(&items);
    return expr;
}

static const Expr *parse_ad(Parser *parser) {
    VEC(Attribute) attributes = {0};
    for (Slice name; !parser->problem && !take(parser, "]") && take_name(parser, &name);) {
        const Expr *value =
            take(parser, "=") ? parse_expression(parser) : fail(parser, "an = is missing");
        vec_push(&attributes, (Attribute){name, value});
        if (!take(parser, ";") && !comes_next(parser, "]"))
            fail(parser, "an ad is not closed");
    }
    Expr *expr = parser->problem ? NULL : node(parser, OP_AD, NULL, 0);
    if (expr)
        expr->ad = classad_make(parser->arena, attributes.items, attributes.count);
    vec_free(&attributes);
    return expr;
}

static const Expr *parse_word(Parser *parser) {
    if (take(parser, "true"))
        return literal(parser, bool_value(true));
    if (take(parser, "false"))
        return literal(parser, bool_value(false));
    if (take(parser, "undefined"))
        return literal(parser, UNDEFINED_VALUE);
    if (take(parser, "error"))
        return literal(parser, ERROR_VALUE);
    Slice name;
    if (!take_name(parser, &name))
        return NULL;
    return named(take(parser, "(") ? parse_items(parser, OP_CALL, ")")
                                   : node(parser, OP_NAME, NULL, 0),
                 name);
}

static const Expr *parse_enclosed(Parser *parser, const char *closer) {
    const Expr *inner = parse_expression(parser);
    return take(parser, closer) ? inner : fail(parser, "a bracket or a ? is not closed");
}

static const Expr *parse_primary(Parser *parser) {
    char first = peek(parser);
    Slice string;
    if (first == '"')
        return take_quoted(parser, &string) ? literal(parser, string_value(string)) : NULL;
    if (is_digit(first) || first == '.')
        return parse_number(parser);
    if (take(parser, "("))
        return parse_enclosed(parser, ")");
    if (take(parser, "{"))
        return parse_items(parser, OP_LIST, "}");
    return take(parser, "[") ? parse_ad(parser) : parse_word(parser);
}

static const Expr *nested(Parser *parser, const Expr *(*parse)(Parser *)) {
    if (parser->depth >= CLASSAD_MAX_DEPTH)
        return fail(parser, "it is nested too deeply");
    parser->depth++;
    const Expr *expr = parse(parser);
    parser->depth--;
    return expr;
}

static const Expr *parse_unary(Parser *parser) {
    for (const Spelling *sign = UNARY; sign < UNARY + COUNT_OF(UNARY); sign++)
        if (take(parser, sign->text))
            return node(parser, sign->op, (const Expr *[]){nested(parser, parse_unary)}, 1);
    const Expr *expr = parse_primary(parser);
    for (Slice name; expr;) {
        if (take(parser, "."))
            expr = take_name(parser, &name) ? named(node(parser, OP_SELECT, &expr, 1), name) : NULL;
        else if (take(parser, "["))
            expr = pair(parser, OP_INDEX, expr, parse_enclosed(parser, "]"));
        else if (take(parser, "?:"))
            expr = pair(parser, OP_DEFAULT, expr, nested(parser, parse_unary));
        else
            break;
    }
    return expr;
}

static const Spelling *next_operator(Parser *parser) {
    for (const Spelling *op = BINARY; op < BINARY + COUNT_OF(BINARY); op++)
        if (comes_next(parser, op->text))
            return op;
    return NULL;
}

static const Expr *parse_binary(Parser *parser, int least_binding) {
    const Expr *left = parse_unary(parser);
    for (const Spelling *op;
         left && (op = next_operator(parser)) && op->binding >= least_binding;) {
        take(parser, op->text);
        left = pair(parser, op->op, left, parse_binary(parser, op->binding + 1));
    }
    return left;
}

static const Expr *parse_choice(Parser *parser) {
    const Expr *condition = parse_binary(parser, 0);
    if (!condition || !take(parser, "?"))
        return condition;
    if (take(parser, ":"))
        return pair(parser, OP_DEFAULT, condition, parse_expression(parser));
    const Expr *chosen = parse_enclosed(parser, ":");
    const Expr *otherwise = chosen ? parse_expression(parser) : NULL;
    return node(parser, OP_CHOOSE, (const Expr *[]){condition, chosen, otherwise}, 3);
}

static const Expr *parse_expression(Parser *parser) {
    return nested(parser, parse_choice);
}

const Expr *classad_parse(Arena *arena, Slice text, Error *error) {
    Parser parser = {arena, text};
    const Expr *expr = text.length > CLASSAD_MAX_TEXT ? fail(&parser, "it is too long")
                                                      : parse_expression(&parser);
    if (slice_trim(parser.rest).length)
        fail(&parser, "an operator is missing");
    if (!parser.problem)
        return expr;
    error_set(error, "not a ClassAd expression: %s at character %zu", parser.problem,
              text.length - parser.rest.length + 1);
    return NULL;
}
