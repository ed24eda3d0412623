#include "parsers/reconcile/fields.h"

#include "parsers/input/quantity.h"

double field_number(Slice text) {
    double value;
    int64_t whole;
    if (slice_to_int(text, &whole))
        return whole >= 0 ? (double)whole : NAN;
    return slice_to_double(text, &value) && value >= 0 && value < 1e30 ? value : NAN;
}

double field_size_kb(Slice text, double bare_kb) {
    size_t digits = 0;
    while (digits < text.length && (is_digit(text.data[digits]) || text.data[digits] == '.'))
        digits++;
    double value = field_number(slice_first(text, digits));
    Slice unit = slice_trim(slice_from(text, digits));
    if (!unit.length)
        return value * bare_kb;
    /* PBS also counts in words, and LSF spells its units out. */
    bool words = slice_ends(unit, "w");
    unit.length -= words ? 1 : slice_ends(unit, "bytes") ? 4 : 0;
    Quantity one = {1, DIMENSION_SIZE};
    if (slice_is(unit, "m"))
        unit = SLICE("M");
    if (unit.length && (!quantity_unit(unit, &one) || one.dimension != DIMENSION_SIZE))
        return NAN;
    return value * one.amount / (words ? 128 : 1024);
}

double field_seconds(Slice text) {
    double seconds = text.length ? 0 : NAN;
    for (Slice part; slice_take_field(&text, ':', &part);)
        seconds = seconds * 60 + field_number(part);
    return seconds < 1e11 ? seconds : NAN;
}

int32_t field_count(Slice text) {
    int64_t count;
    return slice_to_int(text, &count) && count >= 0 && count <= MAX_COUNT ? (int32_t)count
                                                                          : UNKNOWN_COUNT;
}

Stamp field_epoch(Slice text) {
    int64_t seconds;
    Time time;
    return slice_to_int(text, &seconds) && time_from_epoch(seconds, &time) ? stamp_of_seconds(time)
                                                                           : NO_STAMP;
}

size_t fields_split(Slice line, char separator, Slice *fields, size_t most) {
    size_t count = 0;
    bool ends_empty = line.length && line.data[line.length - 1] == separator;
    for (Slice field; slice_take_field(&line, separator, &field); count++)
        if (count < most)
            fields[count] = slice_trim(field);
    if (ends_empty && count < most)
        fields[count] = SLICE("");
    return count + ends_empty;
}

size_t head_count(Slice head, size_t lines, bool (*test)(Slice line)) {
    size_t count = 0;
    for (Slice line; lines-- && slice_take_field(&head, '\n', &line);) {
        line.length -= slice_ends(line, "\r");
        count += test(line);
    }
    return count;
}

static bool is_plain_name(Slice name) {
    for (size_t i = 0; i < name.length; i++)
        if (is_blank(name.data[i]) || name.data[i] == ',' || name.data[i] == '/' || !name.data[i])
            return false;
    return name.length;
}

HostShare *hosts_add(Hosts *hosts, Names *names, Slice host) {
    if (!is_plain_name(host) || memchr(host.data, ':', host.length))
        return NULL;
    Name name = names_add(names, host);
    uint32_t index = name_table_get(&hosts->index_of_host, name);
    if (index >= hosts->shares.count || hosts->shares.items[index].host != name) {
        index = (uint32_t)hosts->shares.count;
        name_table_set(&hosts->index_of_host, name, index);
        vec_push(&hosts->shares, (HostShare){.host = name});
    }
    return &hosts->shares.items[index];
}

Name hosts_list(Hosts *hosts, Names *names, bool counted) {
    hosts->text.count = 0;
    VEC_EACH (share, &hosts->shares) {
        text_add_item(&hosts->text, names_slice(names, share->host));
        if (counted) {
            text_add_char(&hosts->text, ':');
            text_add_int(&hosts->text, share->gpus);
        }
    }
    return names_add(names, text_slice(&hosts->text));
}

void hosts_free(Hosts *hosts) {
    vec_free(&hosts->shares);
    vec_free(&hosts->index_of_host);
    vec_free(&hosts->text);
}

bool gpu_list_add(Text *list, Slice node, Slice id) {
    if (!is_plain_name(node) || !is_plain_name(id))
        return false;
    text_add_item(list, node);
    text_add_char(list, '/');
    text_add(list, id);
    return true;
}

static int compare_keys(const void *a, const void *b, void *names) {
    return strverscmp(names_text(names, *(const Name *)a), names_text(names, *(const Name *)b));
}

Name gpu_list_name(Text *list, Names *names, bool keep_repeats) {
    Name name = names_add(names, text_slice(list));
    NameList keys = names_list(names, name);
    bool in_order = true;
    for (size_t i = 1; i < keys.count && in_order; i++)
        in_order = compare_keys(&keys.items[i - 1], &keys.items[i], names) < 0;
    if (in_order)
        return name;
    Name *sorted = memcpy(xcalloc(keys.count, sizeof(Name)), keys.items, keys.count * sizeof(Name));
    qsort_r(sorted, keys.count, sizeof *sorted, compare_keys, names);
    list->count = 0;
    for (size_t i = 0; i < keys.count; i++)
        if (keep_repeats || i == 0 || sorted[i] != sorted[i - 1])
            text_add_item(list, names_slice(names, sorted[i]));
    free(sorted);
    return names_add(names, text_slice(list));
}
