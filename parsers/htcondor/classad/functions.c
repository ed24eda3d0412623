/* This evaluates calls, and the functions on types, numbers and lists. Any other than these and the
 * text functions is unknown. */
#include "parsers/htcondor/classad/tree.h"

#include <math.h>

enum { TO_ZERO, DOWN, UP, NEAREST };
static double (*const ROUNDINGS[])(double) = {trunc, floor, ceil, rint};

static Value is_type(const Call *call) {
    return bool_value((int)call->arguments[0].type == call->variant);
}

static Value to_real(const Call *call) {
    Value value = call->arguments[0];
    double number;
    if (classad_number(value, &number))
        return real_value(number);
    if (value.type != VALUE_STRING)
        return type_error(value);
    if (slice_to_double(value.string, &number))
        return real_value(number);
    /* HTCondor reads as much of a string as looks like a number. */
    char *end;
    (void)strtod(value.string.data, &end);
    return end == value.string.data ? ERROR_VALUE : UNKNOWN_VALUE;
}

static Value to_integer(const Call *call) {
    if (call->arguments[0].type == VALUE_INT)
        return call->arguments[0];
    Value value = to_real(call);
    if (value.type != VALUE_REAL)
        return value.type == VALUE_UNDEFINED && call->variant != TO_ZERO ? ERROR_VALUE : value;
    double whole = ROUNDINGS[call->variant](value.real);
    return fabs(whole) < 9e18 ? int_value((int64_t)whole) : UNKNOWN_VALUE;
}

static Value to_bool(const Call *call) {
    Value value = call->arguments[0];
    if (value.type != VALUE_STRING)
        return value_truth(value);
    bool truth = slice_is_nocase(value.string, "true");
    return truth || slice_is_nocase(value.string, "false") ? bool_value(truth) : UNDEFINED_VALUE;
}

static Value power(const Call *call) {
    const Value *arguments = call->arguments;
    double base, exponent;
    if (!classad_number(arguments[0], &base) || !classad_number(arguments[1], &exponent))
        return arguments[0].type == VALUE_STRING || arguments[1].type == VALUE_STRING
                   ? UNKNOWN_VALUE
                   : ERROR_VALUE;
    double result = pow(base, exponent);
    if (arguments[0].type == VALUE_INT && arguments[1].type == VALUE_INT && exponent >= 0)
        return fabs(result) < 9e15 ? int_value((int64_t)result) : UNKNOWN_VALUE;
    return isfinite(result) ? real_value(result) : UNKNOWN_VALUE;
}

/* This rounds up to a multiple of the step, or to the first of a list of steps that is large
 * enough. */
static Value quantize(const Call *call) {
    Value amount = call->arguments[0], step = call->arguments[1];
    double wanted, size = 0;
    if (!classad_number(amount, &wanted))
        return amount.type == VALUE_STRING ? UNKNOWN_VALUE : ERROR_VALUE;
    Value steps = step;
    for (size_t i = 0; steps.type == VALUE_LIST && i < steps.list.count; i++) {
        step = steps.list.items[i];
        if (!classad_number(step, &size))
            return UNKNOWN_VALUE;
        if (size >= wanted)
            return step;
    }
    if (!classad_number(step, &size) || size <= 0 || fabs(wanted) + size > 9e15)
        return UNKNOWN_VALUE;
    double result = ceil(wanted / size) * size;
    if (!isfinite(result))
        return UNKNOWN_VALUE;
    return amount.type == VALUE_INT && step.type == VALUE_INT ? int_value((int64_t)result)
                                                              : real_value(result);
}

static Value size_of(const Call *call) {
    Value value = call->arguments[0];
    if (value.type == VALUE_AD) {
        const Ad *ad = value.scope->ad;
        return !ad || ad->may_omit || ad->base ? UNKNOWN_VALUE : int_value((int64_t)ad->count);
    }
    if (value.type == VALUE_STRING || value.type == VALUE_LIST)
        return int_value(
            (int64_t)(value.type == VALUE_LIST ? value.list.count : value.string.length));
    return value.type == VALUE_UNDEFINED ? value : ERROR_VALUE;
}

static Value member(const Call *call) {
    Value wanted = call->arguments[0], list = call->arguments[1];
    bool by_value = call->variant == OP_EQUAL, unsure = false;
    if (list.type == VALUE_UNDEFINED || (by_value && wanted.type == VALUE_UNDEFINED))
        return UNDEFINED_VALUE;
    if (list.type != VALUE_LIST || wanted.type >= VALUE_LIST ||
        (by_value && wanted.type == VALUE_ERROR))
        return ERROR_VALUE;
    for (size_t i = 0; i < list.list.count; i++) {
        Value same = operate_binary(call->variant, wanted, list.list.items[i]);
        if (same.type == VALUE_BOOL && same.integer)
            return same;
        unsure = unsure || same.type == VALUE_UNKNOWN;
    }
    return unsure ? UNKNOWN_VALUE : bool_value(false);
}

/* This is sum and avg (OP_ADD, OP_DIVIDE), min and max (OP_LESS, OP_GREATER). They skip
 * undefined. */
static Value fold(const Call *call) {
    Value list = call->arguments[0], result = UNDEFINED_VALUE;
    if (list.type != VALUE_LIST)
        return list.type == VALUE_UNDEFINED ? list : ERROR_VALUE;
    bool adds = call->variant >= OP_ADD, any_real = false;
    double count = 0, number;
    for (const Value *item = list.list.items; item < list.list.items + list.list.count; item++) {
        if (item->type == VALUE_UNDEFINED)
            continue;
        if (!classad_number(*item, &number) || item->type == VALUE_BOOL)
            return item->type == VALUE_UNKNOWN || item->type == VALUE_BOOL ? UNKNOWN_VALUE
                                                                           : ERROR_VALUE;
        any_real = any_real || item->type == VALUE_REAL;
        if (count++ && adds)
            result = operate_binary(OP_ADD, result, *item);
        else if (count == 1 || operate_binary(call->variant, *item, result).integer)
            result = *item;
    }
    if (!count)
        return adds ? int_value(0) : result;
    if (call->variant == OP_DIVIDE)
        return operate_binary(OP_DIVIDE, result, real_value(count));
    return any_real && classad_number(result, &number) ? real_value(number) : result;
}

static const Function FUNCTIONS[] = {
    {"isUndefined", 1, 1, is_type, VALUE_UNDEFINED},
    {"isError", 1, 1, is_type, VALUE_ERROR},
    {"isBoolean", 1, 1, is_type, VALUE_BOOL},
    {"isInteger", 1, 1, is_type, VALUE_INT},
    {"isReal", 1, 1, is_type, VALUE_REAL},
    {"isString", 1, 1, is_type, VALUE_STRING},
    {"isList", 1, 1, is_type, VALUE_LIST},
    {"isClassAd", 1, 1, is_type, VALUE_AD},
    {"real", 1, 1, to_real},
    {"int", 1, 1, to_integer, TO_ZERO},
    {"floor", 1, 1, to_integer, DOWN},
    {"ceiling", 1, 1, to_integer, UP},
    {"round", 1, 1, to_integer, NEAREST},
    {"bool", 1, 1, to_bool},
    {"pow", 2, 2, power},
    {"quantize", 2, 2, quantize},
    {"size", 1, 1, size_of},
    {"member", 2, 2, member, OP_EQUAL},
    {"identicalMember", 2, 2, member, OP_IS},
    {"sum", 1, 1, fold, OP_ADD},
    {"avg", 1, 1, fold, OP_DIVIDE},
    {"min", 1, 1, fold, OP_LESS},
    {"max", 1, 1, fold, OP_GREATER},
    {NULL},
};

static const Function *find_function(const Function *table, Slice name) {
    while (table->name && !slice_is_nocase(name, table->name))
        table++;
    return table->name ? table : NULL;
}

/* evalInEachContext gives the first argument's value inside each ad of the second. */
static Value in_each_ad(Evaluation *evaluation, const Expr *call, const Scope *scope) {
    if (call->count != 2)
        return ERROR_VALUE;
    const Expr *expr = evaluate_reference(evaluation, call->operands[0], scope);
    if (!expr)
        return evaluate(evaluation, call->operands[0], scope);
    Value ads = evaluate(evaluation, call->operands[1], scope);
    if (ads.type != VALUE_LIST)
        return type_error(ads);
    if (!evaluation_spend(evaluation, ads.list.count))
        return UNKNOWN_VALUE;
    Value *results = arena_alloc(evaluation->arena, ads.list.count * sizeof *results);
    for (size_t i = 0; i < ads.list.count; i++) {
        Value ad = ads.list.items[i];
        results[i] = ad.type == VALUE_AD ? evaluate(evaluation, expr, ad.scope) : type_error(ad);
    }
    return list_value(results, ads.list.count);
}

static Value count_matches(Value results) {
    if (results.type != VALUE_LIST)
        return results.type == VALUE_UNDEFINED ? int_value(0) : results;
    int64_t count = 0;
    for (size_t i = 0; i < results.list.count; i++) {
        Value truth = value_truth(results.list.items[i]);
        if (truth.type == VALUE_UNKNOWN)
            return truth;
        count += truth.type == VALUE_BOOL && truth.integer;
    }
    return int_value(count);
}

static Value call_function(Evaluation *evaluation, const Function *function, const Expr *call,
                           const Scope *scope) {
    if (call->count < function->least || call->count > function->most)
        return ERROR_VALUE;
    Expr listed = {OP_LIST, call->count, call->operands};
    Value arguments = evaluate(evaluation, &listed, scope);
    if (arguments.type != VALUE_LIST)
        return UNKNOWN_VALUE;
    for (size_t i = 0; i < call->count; i++) {
        const Value *argument = &arguments.list.items[i];
        if (argument->type == VALUE_UNKNOWN ||
            (argument->type == VALUE_LIST && !evaluation_spend(evaluation, argument->list.count)))
            return UNKNOWN_VALUE;
    }
    return function->call(
        &(Call){evaluation, arguments.list.items, call->count, function->variant});
}

Value evaluate_call(Evaluation *evaluation, const Expr *call, const Scope *scope) {
    if (slice_is_nocase(call->name, "ifThenElse"))
        return call->count == 3 ? evaluate(evaluation, &(Expr){OP_CHOOSE, 3, call->operands}, scope)
                                : ERROR_VALUE;
    if (slice_is_nocase(call->name, "evalInEachContext"))
        return in_each_ad(evaluation, call, scope);
    if (slice_is_nocase(call->name, "countMatches"))
        return count_matches(in_each_ad(evaluation, call, scope));
    const Function *function = find_function(FUNCTIONS, call->name);
    function = function ? function : find_function(TEXT_FUNCTIONS, call->name);
    return function ? call_function(evaluation, function, call, scope) : UNKNOWN_VALUE;
}
