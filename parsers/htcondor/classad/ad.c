/* This keeps ads as sorted attribute tables, and prints values. */
#include "parsers/htcondor/classad/tree.h"

static int folded(char c) {
    return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : (unsigned char)c;
}

int classad_compare_names(Slice a, Slice b) {
    for (size_t i = 0; i < MIN(a.length, b.length); i++)
        if (folded(a.data[i]) != folded(b.data[i]))
            return COMPARE(folded(a.data[i]), folded(b.data[i]));
    return COMPARE(a.length, b.length);
}

static int compare_places(const void *left, const void *right) {
    const Attribute *a = *(const Attribute *const *)left, *b = *(const Attribute *const *)right;
    int order = classad_compare_names(a->name, b->name);
    return order ? order : COMPARE(b, a);
}

Ad *classad_make(Arena *arena, const Attribute *attributes, size_t count) {
    VEC(const Attribute *) order = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(&order, &attributes[i]);
    vec_sort(&order, compare_places);
    Attribute *kept = arena_alloc(arena, count * sizeof *kept);
    Ad *ad = arena_new(arena, Ad);
    ad->attributes = kept;
    VEC_EACH (next, &order) {
        Slice name = (*next)->name;
        if (ad->count && classad_compare_names(kept[ad->count - 1].name, name) == 0)
            continue;
        name.data = arena_string(arena, name.data, name.length);
        kept[ad->count++] = (Attribute){name, (*next)->value};
    }
    vec_free(&order);
    return ad;
}

static int compare_to_attribute(const void *name, const void *attribute) {
    return classad_compare_names(*(const Slice *)name, ((const Attribute *)attribute)->name);
}

const Attribute *classad_find(const Ad *ad, Slice name) {
    const Attribute *found = NULL;
    for (; ad && !found; ad = ad->base)
        if (ad->count)
            found = bsearch(&name, ad->attributes, ad->count, sizeof *found, compare_to_attribute);
    return found;
}

const Ad *classad_literal(const Expr *expr) {
    return expr && expr->op == OP_AD ? expr->ad : NULL;
}

bool classad_number(Value value, double *number) {
    if (value.type < VALUE_BOOL || value.type > VALUE_REAL)
        return false;
    *number = value.type == VALUE_REAL ? value.real : (double)value.integer;
    return true;
}

void classad_print_string(Text *text, Slice string) {
    text_add_char(text, '"');
    for (size_t i = 0; i < string.length; i++) {
        char c = string.data[i];
        if (c == '"' || c == '\\' || c == '\n')
            text_add_char(text, '\\');
        text_add_char(text, c == '\n' ? 'n' : c);
    }
    text_add_char(text, '"');
}

static void print_real(Text *text, double real) {
    size_t start = text->count;
    text_printf(text, "%.15g", real);
    if (!strpbrk(text_string(text) + start, ".en"))
        text_add_string(text, ".0");
}

void classad_print(Text *text, Value value) {
    static const char *const WORDS[] = {[VALUE_UNKNOWN] = "unknown",
                                        [VALUE_ERROR] = "error",
                                        [VALUE_UNDEFINED] = "undefined",
                                        [VALUE_AD] = "[...]"};
    switch (value.type) {
    case VALUE_BOOL:
        text_add_string(text, value.integer ? "true" : "false");
        break;
    case VALUE_INT:
        text_add_int(text, value.integer);
        break;
    case VALUE_REAL:
        print_real(text, value.real);
        break;
    case VALUE_STRING:
        classad_print_string(text, value.string);
        break;
    case VALUE_LIST:
        text_add_char(text, '{');
        for (size_t i = 0; i < value.list.count; i++) {
            text_add_string(text, i ? "," : "");
            classad_print(text, value.list.items[i]);
        }
        text_add_char(text, '}');
        break;
    default:
        text_add_string(text, WORDS[value.type]);
    }
}
