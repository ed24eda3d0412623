#include "parsers/input/rotation.h"

#include "parsers/input/time_layout.h"

enum { MOST_DIGITS = 4 };

static bool drop_suffix(Slice *name, const char *suffix) {
    if (!slice_ends(*name, suffix))
        return false;
    name->length -= strlen(suffix);
    return true;
}

static bool drop_number(Slice *name, int64_t *number) {
    Slice stem, digits;
    if (!slice_cut_last(*name, '.', &stem, &digits) || !digits.length ||
        digits.length > MOST_DIGITS || !is_digit(digits.data[0]) || !slice_to_int(digits, number))
        return false;
    *name = stem;
    return true;
}

/* YYYYMMDD or YYYY-MM-DD, and perhaps a time of day, to the end of the text. */
static bool read_date(Slice text, int64_t *day) {
    Civil civil;
    bool is_date =
        civil_take_layout(&text, "%Y-%m-%d", &civil) || civil_take_layout(&text, "%Y%m%d", &civil);
    if (!is_date || civil.year < 1990)
        return false;
    for (size_t i = 0; i < text.length; i++)
        if (!is_digit(text.data[i]) && !strchr("T-_", text.data[i]))
            return false;
    *day = civil_to_time(&civil) / DAY;
    return true;
}

static bool drop_date(Slice *name, int64_t *day) {
    for (size_t at = name->length; at-- > 1 && name->data[at] != '/';)
        if (strchr("-._", name->data[at]) && read_date(slice_from(*name, at + 1), day)) {
            name->length = at;
            return true;
        }
    return false;
}

static void split_extension(Rotation *rotation) {
    Slice stem, extension;
    if (slice_cut_last(rotation->stem, '.', &stem, &extension) && !slice_contains(extension, "/")) {
        rotation->stem = stem;
        rotation->extension = extension;
    }
}

static RotationKind drop_mark(Rotation *rotation) {
    return drop_number(&rotation->stem, &rotation->number) ? ROTATION_NUMBERED
           : drop_date(&rotation->stem, &rotation->number) ? ROTATION_DATED
           : drop_suffix(&rotation->stem, ".old")          ? ROTATION_OLD
                                                           : ROTATION_CURRENT;
}

Rotation rotation_of(const char *path) {
    Rotation rotation = {.stem = slice_of(path), .extension = SLICE("")};
    while (drop_suffix(&rotation.stem, ".gz") || drop_suffix(&rotation.stem, ".zst") ||
           drop_suffix(&rotation.stem, ".xz") || drop_suffix(&rotation.stem, ".bz2"))
        continue;
    rotation.kind = drop_mark(&rotation);
    split_extension(&rotation);
    if (rotation.kind == ROTATION_CURRENT) {
        rotation.kind = drop_mark(&rotation);
        rotation.number_inside = rotation.kind == ROTATION_NUMBERED;
    }
    return rotation;
}

bool rotations_related(const Rotation *a, const Rotation *b) {
    return slice_equal(a->stem, b->stem) && slice_equal(a->extension, b->extension);
}

static int compare_text(Slice a, Slice b) {
    int order = memcmp(a.data, b.data, MIN(a.length, b.length));
    return order ? order : COMPARE(a.length, b.length);
}

int rotation_compare(const Rotation *a, const Rotation *b) {
    int order = compare_text(a->stem, b->stem);
    order = order ? order : compare_text(a->extension, b->extension);
    order = order ? order : COMPARE(a->kind, b->kind);
    return order                       ? order
           : a->kind == ROTATION_DATED ? COMPARE(a->number, b->number)
                                       : COMPARE(b->number, a->number);
}

static int compare_files(const void *left, const void *right) {
    const FileRecord *a = left, *b = right;
    int order = rotation_compare(&a->name, &b->name);
    order = order ? order : strverscmp(a->path, b->path);
    return order ? order : COMPARE(a->source, b->source);
}

FileRecords rotations_arrange(const Inputs *inputs) {
    FileRecords files = {0};
    VEC_EACH (input, &inputs->files)
        vec_push(&files, (FileRecord){.source = (uint32_t)files.count + 1,
                                      .path = input->path,
                                      .name = rotation_of(input->path)});
    vec_sort(&files, compare_files);
    return files;
}

/* What the names of two neighbours say. Numbers fall towards the current file, which is 0. */
Succession succession_by_name(const FileRecord *older, const FileRecord *newer, int64_t period) {
    const Rotation *a = &older->name, *b = &newer->name;
    if (a->kind == ROTATION_DATED && b->kind == ROTATION_DATED)
        return !period                               ? SUCCESSION_UNKNOWN
               : b->number - a->number >= 2 * period ? SUCCESSION_HOLE
                                                     : SUCCESSION_DIRECT;
    if (a->kind == ROTATION_NUMBERED && b->kind != ROTATION_OLD)
        return a->number - b->number > 1 ? SUCCESSION_HOLE : SUCCESSION_DIRECT;
    return a->kind == ROTATION_OLD ? SUCCESSION_DIRECT : SUCCESSION_UNKNOWN;
}

bool rotation_follows(const FileRecord *older, const FileRecord *newer) {
    return rotations_related(&older->name, &newer->name) && !older->name.number_inside &&
           !newer->name.number_inside;
}
