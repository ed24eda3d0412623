/* The parser, the evaluator and the functions share these. */
#pragma once

#include "parsers/htcondor/classad/classad.h"

typedef enum Operator {
    OP_LITERAL,
    OP_NAME,
    OP_LIST,
    OP_AD,
    OP_CALL,
    OP_SELECT,
    OP_INDEX,
    OP_CHOOSE,
    OP_DEFAULT,
    OP_OR,
    OP_AND,
    OP_NOT,
    OP_NEGATE,
    OP_PLUS,
    OP_COMPLEMENT,
    OP_IS,
    OP_ISNT,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_LESS,
    OP_AT_MOST,
    OP_GREATER,
    OP_AT_LEAST,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_BIT_AND,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SHIFT_UNSIGNED,
} Operator;

struct Expr {
    Operator op;
    size_t count; /* This counts the operands. */
    const Expr *const *operands;
    union {
        Value literal;
        Slice name; /* This names an attribute or a function. */
        const Ad *ad;
    };
};

/* A scope is what an expression inside an ad can see. */
typedef struct Scope {
    const Ad *ad;
    const struct Scope *parent; /* The ad is nested in this one. */
    const struct Scope *target;
} Scope;

typedef struct Evaluation {
    Arena *arena;
    int depth;
    size_t work;
} Evaluation;

#define UNKNOWN_VALUE ((Value){.type = VALUE_UNKNOWN})
#define ERROR_VALUE ((Value){.type = VALUE_ERROR})
#define UNDEFINED_VALUE ((Value){.type = VALUE_UNDEFINED})

static inline Value bool_value(bool truth) {
    return (Value){.type = VALUE_BOOL, .integer = truth};
}

static inline Value int_value(int64_t integer) {
    return (Value){.type = VALUE_INT, .integer = integer};
}

static inline Value real_value(double real) {
    return (Value){.type = VALUE_REAL, .real = real};
}

static inline Value string_value(Slice string) {
    return (Value){.type = VALUE_STRING, .string = string};
}

static inline Value list_value(const Value *items, size_t count) {
    return (Value){.type = VALUE_LIST, .list = {items, count}};
}

/* Unknown, error and undefined are exceptional. Of two, the lower type prevails. */
static inline bool value_is_exceptional(Value value) {
    return value.type <= VALUE_UNDEFINED;
}

/* An operand of the wrong type gives an error, unless it is exceptional already. */
static inline Value type_error(Value operand) {
    return value_is_exceptional(operand) ? operand : ERROR_VALUE;
}

/* This is false once the evaluation has done all the work that it may. */
static inline bool evaluation_spend(Evaluation *evaluation, size_t work) {
    evaluation->work += work;
    return evaluation->work <= CLASSAD_MAX_WORK;
}

Value evaluate(Evaluation *evaluation, const Expr *expr, const Scope *scope);
/* This gives the expression that a name stands for, or NULL. Any other is returned as it is. */
const Expr *evaluate_reference(Evaluation *evaluation, const Expr *expr, const Scope *scope);
/* This gives a boolean, or else the exceptional value that a condition comes to. */
Value value_truth(Value value);
Value operate_unary(Operator op, Value operand);
Value operate_binary(Operator op, Value left, Value right);

/* This is a call whose arguments have been evaluated. */
typedef struct Call {
    Evaluation *evaluation;
    const Value *arguments;
    size_t count;
    int variant; /* This is from the function's row. */
} Call;

typedef struct Function {
    const char *name;
    size_t least, most; /* These count arguments. */
    Value (*call)(const Call *call);
    int variant;
} Function;

extern const Function TEXT_FUNCTIONS[]; /* This ends with a NULL name. */

Value evaluate_call(Evaluation *evaluation, const Expr *call, const Scope *scope);
