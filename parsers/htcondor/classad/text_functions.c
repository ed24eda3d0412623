/* These are the functions on strings. Every string in a value is followed by a NUL. */
#include "parsers/htcondor/classad/tree.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

enum { ANY_NUMBER = CLASSAD_MAX_TEXT, REGEXP_STEPS = 10000, REGEXP_WORK = 200 };
enum { WITH_CASE, WITHOUT_CASE };

static Value keep(const Call *call, Slice text) {
    if (!evaluation_spend(call->evaluation, text.length + 1))
        return UNKNOWN_VALUE;
    return string_value(
        (Slice){arena_string(call->evaluation->arena, text.data, text.length), text.length});
}

/* HTCondor's spelling of lists and ads differs between releases. */
static Value as_string(const Call *call, Value value) {
    if (value_is_exceptional(value) || value.type == VALUE_STRING)
        return value;
    if (value.type > VALUE_REAL)
        return UNKNOWN_VALUE;
    Text text = {0};
    if (value.type == VALUE_REAL && value.real != 0)
        text_printf(&text, "%.15E", value.real);
    else
        classad_print(&text, value);
    value = keep(call, text_slice(&text));
    vec_free(&text);
    return value;
}

static Value joined(const Call *call, Slice separator, const Value *items, size_t count,
                    bool skips_undefined) {
    Text text = {0};
    Value result = string_value(SLICE(""));
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        Value item = as_string(call, items[i]);
        if (item.type == VALUE_STRING &&
            evaluation_spend(call->evaluation, item.string.length + separator.length)) {
            text_add(&text, used++ ? separator : SLICE(""));
            text_add(&text, item.string);
        } else if (!skips_undefined || item.type != VALUE_UNDEFINED) {
            result = item.type == VALUE_STRING ? UNKNOWN_VALUE : item;
            break;
        }
    }
    if (result.type == VALUE_STRING)
        result = count && !used ? UNDEFINED_VALUE : keep(call, text_slice(&text));
    vec_free(&text);
    return result;
}

static Value concatenate(const Call *call) {
    return joined(call, SLICE(""), call->arguments, call->count, false);
}

static Value join(const Call *call) {
    Value first = call->arguments[0], last = call->arguments[call->count - 1];
    if (call->count == 1 ? first.type != VALUE_LIST : first.type != VALUE_STRING)
        return UNKNOWN_VALUE;
    Slice separator = call->count == 1 ? SLICE("") : first.string;
    return call->count <= 2 && last.type == VALUE_LIST
               ? joined(call, separator, last.list.items, last.list.count, true)
               : joined(call, separator, call->arguments + 1, call->count - 1, true);
}

static Value change_case(const Call *call) {
    Value value = as_string(call, call->arguments[0]);
    if (value.type != VALUE_STRING || (value = keep(call, value.string)).type != VALUE_STRING)
        return value;
    char *bytes = (char *)value.string.data;
    for (size_t i = 0; i < value.string.length; i++)
        bytes[i] = (char)(call->variant ? toupper((uint8_t)bytes[i]) : tolower((uint8_t)bytes[i]));
    return value;
}

/* Unless the first `count` arguments are strings, this is false and sets the call's result. */
static bool are_strings(const Call *call, size_t count, Value *otherwise) {
    *otherwise = string_value(SLICE(""));
    for (size_t i = 0; i < count; i++) {
        if (call->arguments[i].type == VALUE_UNDEFINED)
            *otherwise = UNDEFINED_VALUE;
        else if (call->arguments[i].type != VALUE_STRING && otherwise->type != VALUE_UNDEFINED)
            *otherwise = ERROR_VALUE;
    }
    return otherwise->type == VALUE_STRING;
}

static Value substring(const Call *call) {
    Value result;
    if (!are_strings(call, 1, &result))
        return result;
    for (size_t i = 1; i < call->count; i++)
        if (call->arguments[i].type != VALUE_INT)
            return call->arguments[i].type == VALUE_UNDEFINED ? UNDEFINED_VALUE : ERROR_VALUE;
    Slice text = call->arguments[0].string;
    int64_t offset = call->arguments[1].integer;
    text = slice_from(text, (size_t)(offset < 0 ? MAX((int64_t)text.length + offset, 0) : offset));
    int64_t length = call->count == 3 ? call->arguments[2].integer : (int64_t)text.length;
    return keep(call, slice_first(text, (size_t)(length < 0 ? MAX((int64_t)text.length + length, 0)
                                                            : length)));
}

static Value compare_strings(const Call *call) {
    Value a = as_string(call, call->arguments[0]), b = as_string(call, call->arguments[1]);
    if (a.type != VALUE_STRING || b.type != VALUE_STRING)
        return a.type < b.type ? a : b;
    int order = call->variant == WITH_CASE ? strcmp(a.string.data, b.string.data)
                                           : classad_compare_names(a.string, b.string);
    return int_value(COMPARE(order, 0));
}

/* The variant is the comparison, or 0 for the order itself. */
static Value compare_versions(const Call *call) {
    Value result;
    if (!are_strings(call, 2, &result))
        return result.type == VALUE_ERROR ? UNKNOWN_VALUE : result;
    int order = strverscmp(call->arguments[0].string.data, call->arguments[1].string.data);
    result = int_value(COMPARE(order, 0));
    return call->variant ? operate_binary(call->variant, result, int_value(0)) : result;
}

/* This takes the next item that is not empty, without the blanks around it. */
static bool take_item(Slice *cursor, const char *separators, Slice *item) {
    for (*item = SLICE(""); cursor->length && !item->length;) {
        size_t length = MIN(strcspn(cursor->data, separators), cursor->length);
        *item = slice_trim(slice_first(*cursor, length));
        *cursor = slice_from(*cursor, length + 1);
    }
    return item->length;
}

static const char *separators_of(const Call *call, size_t argument) {
    return argument < call->count ? call->arguments[argument].string.data : ", \t";
}

/* An item is empty if two separators that are not blanks follow each other, or one leads or
 * trails. */
static bool has_empty_item(Slice text, const char *separators) {
    bool expects_item = true;
    for (size_t i = 0; i < text.length; i++) {
        if (is_blank(text.data[i]))
            continue;
        bool separates = strchr(separators, text.data[i]);
        if (separates && expects_item)
            return true;
        expects_item = separates;
    }
    return expects_item && slice_trim(text).length;
}

static Value split(const Call *call) {
    Value result;
    if (!are_strings(call, call->count, &result))
        return ERROR_VALUE;
    Slice rest = call->arguments[0].string, item;
    const char *separators = separators_of(call, 1);
    /* HTCondor has rules of its own for empty items, and for blanks that do not separate. */
    if (has_empty_item(rest, separators) ||
        (!strchr(separators, ' ') && slice_contains(rest, " ")) ||
        !evaluation_spend(call->evaluation, rest.length))
        return UNKNOWN_VALUE;
    Value *items = arena_alloc(call->evaluation->arena, (rest.length / 2 + 1) * sizeof *items);
    size_t count = 0;
    while (take_item(&rest, separators, &item))
        items[count++] = keep(call, item);
    return list_value(items, count);
}

static Value string_list_size(const Call *call) {
    Value result;
    if (!are_strings(call, call->count, &result))
        return ERROR_VALUE;
    int64_t count = 0;
    for (Slice rest = call->arguments[0].string, item;
         take_item(&rest, separators_of(call, 1), &item);)
        count++;
    return int_value(count);
}

static Value string_list_member(const Call *call) {
    Value result;
    if (!are_strings(call, call->count, &result))
        return result.type == VALUE_UNDEFINED ? UNKNOWN_VALUE : result; /* Releases differ. */
    Slice wanted = call->arguments[0].string;
    for (Slice rest = call->arguments[1].string, item;
         take_item(&rest, separators_of(call, 2), &item);)
        if (call->variant == WITH_CASE ? slice_equal(item, wanted)
                                       : !classad_compare_names(item, wanted))
            return bool_value(true);
    return bool_value(false);
}

static Value matches(Slice pattern, Slice text, uint32_t options) {
    int problem;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern.data, pattern.length, options, &problem, &offset, NULL);
    if (!code)
        return ERROR_VALUE;
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    int found = PCRE2_ERROR_NOMEMORY;
    if (data && limits) {
        pcre2_set_match_limit(limits, REGEXP_STEPS);
        found = pcre2_match(code, (PCRE2_SPTR)text.data, text.length, 0, 0, data, limits);
    }
    pcre2_match_context_free(limits);
    pcre2_match_data_free(data);
    pcre2_code_free(code);
    return found >= 0 || found == PCRE2_ERROR_NOMATCH ? bool_value(found >= 0) : UNKNOWN_VALUE;
}

static Value regexp(const Call *call) {
    Value result;
    if (!are_strings(call, call->count, &result))
        return result;
    if (!evaluation_spend(call->evaluation, REGEXP_WORK + 10 * call->arguments[1].string.length))
        return UNKNOWN_VALUE;
    const char *letters = call->count == 3 ? call->arguments[2].string.data : "";
    return matches(call->arguments[0].string, call->arguments[1].string,
                   (strpbrk(letters, "iI") ? PCRE2_CASELESS : 0) |
                       (strpbrk(letters, "mM") ? PCRE2_MULTILINE : 0) |
                       (strpbrk(letters, "sS") ? PCRE2_DOTALL : 0) |
                       (strpbrk(letters, "xX") ? PCRE2_EXTENDED : 0));
}

const Function TEXT_FUNCTIONS[] = {
    {"string", 1, 1, concatenate},
    {"strcat", 0, ANY_NUMBER, concatenate},
    {"join", 1, ANY_NUMBER, join},
    {"toLower", 1, 1, change_case, false},
    {"toUpper", 1, 1, change_case, true},
    {"substr", 2, 3, substring},
    {"strcmp", 2, 2, compare_strings, WITH_CASE},
    {"stricmp", 2, 2, compare_strings, WITHOUT_CASE},
    {"versioncmp", 2, 2, compare_versions},
    {"versionEQ", 2, 2, compare_versions, OP_EQUAL},
    {"versionLT", 2, 2, compare_versions, OP_LESS},
    {"versionLE", 2, 2, compare_versions, OP_AT_MOST},
    {"versionGT", 2, 2, compare_versions, OP_GREATER},
    {"versionGE", 2, 2, compare_versions, OP_AT_LEAST},
    {"split", 1, 2, split},
    {"stringListSize", 1, 2, string_list_size},
    {"stringListMember", 2, 3, string_list_member, WITH_CASE},
    {"stringListIMember", 2, 3, string_list_member, WITHOUT_CASE},
    {"regexp", 2, 3, regexp},
    {NULL},
};
