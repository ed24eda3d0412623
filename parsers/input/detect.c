#include "parsers/input/detect.h"

#define ENTRY(name) extern const Family family_##name;
#include "generated/families.def"
#undef ENTRY

#define ENTRY(name) &family_##name,
const Family *const FAMILIES[] = {
#include "generated/families.def"
    NULL};
#undef ENTRY

_Static_assert(COUNT_OF(FAMILIES) <= MAX_FAMILIES, "the loader keeps a state for each");

static Choice find_format(const char *name) {
    for (size_t family = 0; FAMILIES[family]; family++)
        for (const Format *const *format = FAMILIES[family]->formats; *format; format++)
            if (strcmp((*format)->name, name) == 0)
                return (Choice){family, *format};
    return (Choice){0};
}

static Choice detect(Slice head, const char *path) {
    Choice best = {0};
    int best_score = 0;
    for (size_t family = 0; FAMILIES[family]; family++)
        for (const Format *const *format = FAMILIES[family]->formats; *format; format++) {
            int score = (*format)->detect(head, path);
            if (score > best_score) {
                best_score = score;
                best = (Choice){family, *format};
            }
        }
    return best;
}

/* --format settles a named file. In a folder it is only for the files that nothing recognises. */
Choice format_choose(const Load *load, const Input *input, Slice head) {
    Choice forced = {0};
    VEC_EACH (name, &load->options->formats)
        forced = find_format(*name);
    if (input->format)
        return find_format(input->format);
    Choice detected = forced.format && input->named ? forced : detect(head, input->path);
    return detected.format ? detected : forced;
}

bool formats_exist(const LoadOptions *options, Error *error) {
    VEC_EACH (name, &options->formats)
        if (!find_format(*name).format)
            return FAIL(error, "there is no format '%s'\n  `leasetrace formats` lists them", *name);
    return true;
}
