/* This evaluates a tree's names and scopes, and the operators that may leave an operand
 * unevaluated. */
#include "parsers/htcondor/classad/tree.h"

/* A name stands for an expression in a scope, or else for `value`. */
typedef struct Binding {
    const Expr *expr;
    const Scope *scope;
    Value value;
} Binding;

static Value ad_value(const Scope *scope) {
    return scope ? (Value){.type = VALUE_AD, .scope = scope} : UNDEFINED_VALUE;
}

/* This looks in the scope and those around it. */
static Binding bind(const Scope *scope, Slice name) {
    for (; scope; scope = scope->parent) {
        const Attribute *found = classad_find(scope->ad, name);
        if (found)
            return (Binding){found->value, scope, UNKNOWN_VALUE};
        if (scope->ad && scope->ad->may_omit && scope->ad->may_omit(name))
            return (Binding){.value = UNKNOWN_VALUE};
    }
    return (Binding){.value = UNDEFINED_VALUE};
}

static Binding bind_bare(const Scope *scope, Slice name) {
    const Scope *outermost = scope;
    while (outermost->parent)
        outermost = outermost->parent;
    if (slice_is_nocase(name, "my"))
        return (Binding){.value = ad_value(outermost)};
    if (slice_is_nocase(name, "target") || slice_is_nocase(name, "other"))
        return (Binding){.value = ad_value(scope->target)};
    if (slice_is_nocase(name, "parent"))
        return (Binding){.value = ad_value(scope->parent)};
    Binding binding = bind(scope, name);
    if (binding.value.type == VALUE_UNDEFINED)
        binding = bind(scope->target, name);
    if (binding.value.type == VALUE_UNDEFINED && slice_is_nocase(name, "CurrentTime"))
        binding.value = UNKNOWN_VALUE;
    return binding;
}

static Binding bind_member(Value owner, Slice name) {
    if (owner.type == VALUE_AD)
        return bind(owner.scope, name);
    return (Binding){.value = owner.type == VALUE_LIST ? UNKNOWN_VALUE : type_error(owner)};
}

static Binding bind_reference(Evaluation *evaluation, const Expr *expr, const Scope *scope) {
    return expr->op == OP_NAME
               ? bind_bare(scope, expr->name)
               : bind_member(evaluate(evaluation, expr->operands[0], scope), expr->name);
}

static Value value_of(Evaluation *evaluation, Binding binding) {
    return binding.expr ? evaluate(evaluation, binding.expr, binding.scope) : binding.value;
}

const Expr *evaluate_reference(Evaluation *evaluation, const Expr *expr, const Scope *scope) {
    if (expr->op != OP_NAME && expr->op != OP_SELECT)
        return expr;
    return bind_reference(evaluation, expr, scope).expr;
}

static Value subscript(Evaluation *evaluation, Value owner, Value index) {
    if (value_is_exceptional(owner) || value_is_exceptional(index))
        return owner.type < index.type ? owner : index;
    if (owner.type == VALUE_AD && index.type == VALUE_STRING)
        return value_of(evaluation, bind_member(owner, index.string));
    bool inside = owner.type == VALUE_LIST && index.type == VALUE_INT &&
                  (uint64_t)index.integer < owner.list.count;
    return inside ? owner.list.items[index.integer] : ERROR_VALUE;
}

/* `decisive` is the truth that settles it: true for ||, false for &&. */
static Value connect(Evaluation *evaluation, const Expr *expr, const Scope *scope, bool decisive) {
    Value left = value_truth(evaluate(evaluation, expr->operands[0], scope));
    if (left.type == VALUE_ERROR || (left.type == VALUE_BOOL && left.integer == decisive))
        return left;
    Value right = value_truth(evaluate(evaluation, expr->operands[1], scope));
    if (right.type == VALUE_BOOL && right.integer == decisive)
        return right;
    return left.type < right.type ? left : right;
}

static Value make_list(Evaluation *evaluation, const Expr *expr, const Scope *scope) {
    if (!evaluation_spend(evaluation, expr->count))
        return UNKNOWN_VALUE;
    Value *items = arena_alloc(evaluation->arena, expr->count * sizeof *items);
    for (size_t i = 0; i < expr->count; i++)
        items[i] = evaluate(evaluation, expr->operands[i], scope);
    return list_value(items, expr->count);
}

static Value operate(Evaluation *evaluation, const Expr *expr, const Scope *scope) {
    Value first = evaluate(evaluation, expr->operands[0], scope);
    if (expr->op == OP_CHOOSE) {
        first = value_truth(first);
        return first.type == VALUE_BOOL
                   ? evaluate(evaluation, expr->operands[first.integer ? 1 : 2], scope)
                   : first;
    }
    if (expr->op == OP_DEFAULT)
        return first.type == VALUE_UNDEFINED ? evaluate(evaluation, expr->operands[1], scope)
                                             : first;
    if (expr->count == 1)
        return operate_unary(expr->op, first);
    Value second = evaluate(evaluation, expr->operands[1], scope);
    return expr->op == OP_INDEX ? subscript(evaluation, first, second)
                                : operate_binary(expr->op, first, second);
}

static Value evaluate_node(Evaluation *evaluation, const Expr *expr, const Scope *scope) {
    switch (expr->op) {
    case OP_LITERAL:
        return expr->literal;
    case OP_NAME:
    case OP_SELECT:
        return value_of(evaluation, bind_reference(evaluation, expr, scope));
    case OP_LIST:
        return make_list(evaluation, expr, scope);
    case OP_AD:
        return ad_value(
            arena_copy(evaluation->arena, &(Scope){expr->ad, scope, scope->target}, sizeof *scope));
    case OP_CALL:
        return evaluate_call(evaluation, expr, scope);
    case OP_OR:
    case OP_AND:
        return connect(evaluation, expr, scope, expr->op == OP_OR);
    default:
        return operate(evaluation, expr, scope);
    }
}

Value evaluate(Evaluation *evaluation, const Expr *expr, const Scope *scope) {
    if (evaluation->depth >= CLASSAD_MAX_DEPTH || !evaluation_spend(evaluation, 1))
        return UNKNOWN_VALUE;
    evaluation->depth++;
    Value value = evaluate_node(evaluation, expr, scope);
    evaluation->depth--;
    /* Whatever is done with a long string next takes time in proportion. */
    bool affordable =
        value.type != VALUE_STRING || evaluation_spend(evaluation, value.string.length / 16);
    return affordable ? value : UNKNOWN_VALUE;
}

Value classad_eval(Arena *arena, const Expr *expr, const Ad *my, const Ad *target) {
    Scope *scopes = arena_alloc(arena, 2 * sizeof *scopes);
    scopes[0] = (Scope){my, NULL, target ? &scopes[1] : NULL};
    scopes[1] = (Scope){target, NULL, &scopes[0]};
    return expr ? evaluate(&(Evaluation){.arena = arena}, expr, scopes) : UNKNOWN_VALUE;
}

Value classad_eval_attribute(Arena *arena, const char *name, const Ad *my, const Ad *target) {
    Binding binding = bind(&(Scope){.ad = my}, slice_of(name));
    return binding.expr ? classad_eval(arena, binding.expr, my, target) : binding.value;
}
