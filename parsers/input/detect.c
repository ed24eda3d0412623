#include "parsers/input/detect.h"

#include "parsers/custom/catalog.h"

extern const Parser parser_custom, parser_gridengine, parser_htcondor, parser_lsf, parser_native,
    parser_nvidia, parser_pbs, parser_slurm, parser_sstat, parser_traces;

/* Where two formats are equally sure of a file, the earlier one reads it. */
const Parser *const PARSERS[] = {&parser_custom,
                                 &parser_gridengine,
                                 &parser_htcondor,
                                 &parser_lsf,
                                 &parser_native,
                                 &parser_nvidia,
                                 &parser_pbs,
                                 &parser_slurm,
                                 &parser_sstat,
                                 &parser_traces,
                                 NULL};

_Static_assert(COUNT_OF(PARSERS) <= MAX_PARSERS, "the loader keeps a state for each");

/* On the scale of Format.detect. A format file that nobody asked for yields to a parser that is
 * fairly sure, and one that was asked for to a parser that is nearly certain. */
enum { FOUND_FILE_SCORE = 60, ASKED_FILE_SCORE = 79, ASKED_AND_MATCHING_SCORE = 101 };

typedef struct Bid {
    Choice choice;
    int score;
    int matched; /* lines; settles a tie between format files */
} Bid;

static Choice choice_of_file(FormatFile *file) {
    size_t family = 0;
    while (PARSERS[family] != &parser_custom)
        family++;
    return (Choice){family, file ? &file->format : NULL};
}

static Choice find_format(const Load *load, const char *name) {
    for (size_t family = 0; PARSERS[family]; family++)
        for (const Format *const *format = PARSERS[family]->formats; *format; format++)
            if (strcmp((*format)->name, name) == 0)
                return (Choice){family, *format};
    return choice_of_file(catalog_find(load->catalog, name));
}

static Choice find_asked(const Load *load, const char *word, Origin origin) {
    return is_format_path(word)
               ? choice_of_file(catalog_add_path(load->catalog, word, origin)->file)
               : find_format(load, word);
}

static FormatFile *file_of(Choice choice) {
    return choice.format && choice.format->read == format_file_read ? (FormatFile *)choice.format
                                                                    : NULL;
}

/* Among equals the later wins. */
static void offer(Bid *best, Bid bid) {
    if (bid.score > best->score ||
        (bid.score == best->score && bid.score && bid.matched >= best->matched))
        *best = bid;
}

static Bid detect(const Load *load, Slice head, const char *path) {
    Bid best = {0};
    for (size_t family = 0; PARSERS[family]; family++)
        for (const Format *const *format = PARSERS[family]->formats; *format; format++) {
            int score = (*format)->detect(head, path);
            if (score > best.score)
                best = (Bid){{family, *format}, score};
        }
    VEC_EACH (entry, &load->catalog->entries) {
        if (!entry->file || entry->origin > FROM_CONFIG || best.score > FOUND_FILE_SCORE)
            continue;
        FormatFit fit = format_file_fit(entry->file, head);
        /* A user's file may still lack rules for most of the lines that bear its time. */
        int own = MAX(fit.known + fit.ignored, entry->origin == FROM_CONFIG ? fit.stamped : 0);
        if (fit.known && own * 2 >= fit.lines)
            offer(&best, (Bid){choice_of_file(entry->file), FOUND_FILE_SCORE, fit.known});
    }
    return best;
}

/* A parser that was asked for settles a named file, and in a folder takes what nothing recognises.
 * A format file takes what its rules match, so that it can be given along with other logs. */
static Bid bid_of_asked(Choice choice, bool named, Slice head) {
    FormatFile *file = file_of(choice);
    if (!file)
        return (Bid){choice, !choice.format ? 0 : named ? ASKED_AND_MATCHING_SCORE : 1};
    FormatFit fit = format_file_fit(file, head);
    return (Bid){choice,
                 fit.known     ? ASKED_AND_MATCHING_SCORE
                 : fit.stamped ? ASKED_FILE_SCORE
                               : named,
                 fit.known};
}

static Choice find_case_format(const Load *load, const Input *input) {
    Catalog *catalog = load->catalog;
    const char *word = catalog_case_format(catalog, input->path);
    Choice choice = word ? find_asked(load, word, FROM_CASE) : (Choice){0};
    if (word && !choice.format && !is_format_path(word)) {
        history_warn(load->history, "%scase.yaml: there is no format '%s'", catalog->case_folder,
                     word);
        catalog->case_format = NULL;
    }
    return choice;
}

Choice format_choose(const Load *load, const Input *input, Slice head) {
    if (input->format_text)
        return choice_of_file(
            catalog_add_text(load->catalog, input->path, input->format_text)->file);
    if (input->format)
        return find_format(load, input->format);
    Bid asked = {0};
    VEC_EACH (word, &load->options->formats)
        offer(&asked, bid_of_asked(find_asked(load, *word, FROM_OPTION), input->named, head));
    if (asked.score == ASKED_AND_MATCHING_SCORE)
        return asked.choice;
    Bid best = bid_of_asked(find_case_format(load, input), false, head);
    offer(&best, asked);
    Bid detected = detect(load, head, input->path);
    return detected.score >= best.score ? detected.choice : best.choice;
}

bool formats_open(Load *load) {
    load->catalog = xmalloc(sizeof *load->catalog);
    catalog_open(load->catalog);
    VEC_EACH (word, &load->options->formats) {
        if (find_asked(load, *word, FROM_OPTION).format)
            continue;
        if (is_format_path(*word))
            return FAIL(load->error, "%s",
                        catalog_add_path(load->catalog, *word, FROM_OPTION)->problem);
        return FAIL(load->error, "there is no format '%s'\n  `leasetrace formats` lists them",
                    *word);
    }
    return true;
}

void formats_close(Load *load) {
    VEC_EACH (entry, &load->catalog->entries)
        if (!entry->file && entry->origin != FROM_OPTION)
            history_warn(load->history, "%s\n  that file is left out", entry->problem);
    catalog_close(load->catalog);
    free(load->catalog);
    load->catalog = NULL;
}
