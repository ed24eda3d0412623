/* These operators always evaluate their operands. Integers wrap, as HTCondor's do. */
#include "parsers/htcondor/classad/tree.h"

#include <math.h>

Value value_truth(Value value) {
    double number;
    if (classad_number(value, &number))
        return bool_value(number != 0);
    return type_error(value);
}

Value operate_unary(Operator op, Value operand) {
    if (value_is_exceptional(operand))
        return operand;
    if (op == OP_NOT) {
        Value truth = value_truth(operand);
        return truth.type == VALUE_BOOL ? bool_value(!truth.integer) : truth;
    }
    if (op == OP_PLUS)
        return operand.type <= VALUE_REAL ? operand : ERROR_VALUE;
    if (operand.type == VALUE_REAL && op == OP_NEGATE)
        return real_value(-operand.real);
    if (operand.type != VALUE_INT)
        return ERROR_VALUE;
    return int_value(op == OP_NEGATE ? (int64_t)(0 - (uint64_t)operand.integer) : ~operand.integer);
}

static Value identical(Value left, Value right, bool wanted) {
    if (left.type != right.type)
        return bool_value(!wanted);
    if (left.type >= VALUE_LIST)
        return UNKNOWN_VALUE; /* HTCondor compares their unevaluated text. */
    if (left.type == VALUE_STRING)
        return bool_value(slice_equal(left.string, right.string) == wanted);
    if (left.type == VALUE_REAL)
        return bool_value((left.real == right.real) == wanted);
    return bool_value((value_is_exceptional(left) || left.integer == right.integer) == wanted);
}

static Value compare(Operator op, Value left, Value right) {
    double a, b;
    int order;
    if (left.type == VALUE_STRING && right.type == VALUE_STRING)
        order = classad_compare_names(left.string, right.string);
    else if (!classad_number(left, &a) || !classad_number(right, &b))
        return ERROR_VALUE;
    else if (left.type == VALUE_REAL || right.type == VALUE_REAL)
        order = COMPARE(a, b);
    else
        order = COMPARE(left.integer, right.integer);
    return bool_value(order < 0   ? op == OP_UNEQUAL || op == OP_LESS || op == OP_AT_MOST
                      : order > 0 ? op == OP_UNEQUAL || op == OP_GREATER || op == OP_AT_LEAST
                                  : op == OP_EQUAL || op == OP_AT_MOST || op == OP_AT_LEAST);
}

static Value on_integers(Operator op, int64_t left, int64_t right) {
    uint64_t a = (uint64_t)left, b = (uint64_t)right;
    switch (op) {
    case OP_ADD:
        return int_value((int64_t)(a + b));
    case OP_SUBTRACT:
        return int_value((int64_t)(a - b));
    case OP_MULTIPLY:
        return int_value((int64_t)(a * b));
    case OP_DIVIDE:
        return !right ? ERROR_VALUE : int_value(right == -1 ? (int64_t)(0 - a) : left / right);
    case OP_REMAINDER:
        return !right ? ERROR_VALUE : int_value(right == -1 ? 0 : left % right);
    case OP_BIT_OR:
        return int_value(left | right);
    case OP_BIT_XOR:
        return int_value(left ^ right);
    case OP_BIT_AND:
        return int_value(left & right);
    default:
        if (b > 63)
            return UNKNOWN_VALUE; /* The result depends on the processor. */
        return int_value(op == OP_SHIFT_RIGHT ? left >> b
                                              : (int64_t)(op == OP_SHIFT_LEFT ? a << b : a >> b));
    }
}

static Value on_reals(Operator op, double a, double b) {
    if (op > OP_DIVIDE)
        return ERROR_VALUE;
    double result = op == OP_ADD        ? a + b
                    : op == OP_SUBTRACT ? a - b
                    : op == OP_MULTIPLY ? a * b
                                        : a / b;
    return isfinite(result) ? real_value(result) : result > 0 ? ERROR_VALUE : UNKNOWN_VALUE;
}

Value operate_binary(Operator op, Value left, Value right) {
    if (left.type == VALUE_UNKNOWN || right.type == VALUE_UNKNOWN)
        return UNKNOWN_VALUE;
    if (op == OP_IS || op == OP_ISNT)
        return identical(left, right, op == OP_IS);
    if (value_is_exceptional(left) || value_is_exceptional(right))
        return left.type < right.type ? left : right;
    if (op <= OP_AT_LEAST)
        return compare(op, left, right);
    double a, b;
    if (!classad_number(left, &a) || !classad_number(right, &b) ||
        (op >= OP_BIT_OR && (left.type != VALUE_INT || right.type != VALUE_INT)))
        return ERROR_VALUE;
    return left.type == VALUE_REAL || right.type == VALUE_REAL
               ? on_reals(op, a, b)
               : on_integers(op, left.integer, right.integer);
}
