/* The options of sbatch and srun that accounting keeps only in SubmitLine. */
#include "parsers/slurm/values.h"

/* The value of -w x, -wx, --nodelist x or --nodelist=x, if `word` is that option. */
static bool take_option(Slice word, Slice *rest, const char *letter, const char *name,
                        Slice *value) {
    if (slice_take(&word, name)) {
        if (word.length && !slice_take(&word, "="))
            return false;
    } else if (!letter || !slice_take(&word, letter)) {
        return false;
    }
    *value = word;
    return word.length || slice_take_word(rest, value);
}

/* Whether an option that is given without a value takes the next word as one. */
static bool takes_value(Slice option) {
    static const char *const FLAGS[] = {"--parsable", "--exclusive",  "--requeue", "--no-requeue",
                                        "--hold",     "--pty",        "--wait",    "--quiet",
                                        "--verbose",  "--label",      "--no-kill", "--unbuffered",
                                        "--overlap",  "--contiguous", "--x11",     "--spread-job"};
    if (!slice_starts(option, "--"))
        return option.length == 2 && !strchr("HIKOQWXZklsuv", option.data[1]);
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++)
        if (slice_is(option, FLAGS[i]))
            return false;
    return !memchr(option.data, '=', option.length);
}

/* Skips the words of a value that had blanks. False at the program: later options are its own. */
static bool skip_value(Slice option, Slice *line) {
    Slice word, rest = *line;
    if (slice_starts(option, "--wrap"))
        return false;
    if (takes_value(option) && slice_take_word(&rest, &word))
        *line = rest;
    return true;
}

/* The total comes from ReqTRES; the command line adds only that it is split evenly. */
static void read_even_split(Slice value, bool is_gres, SlurmRequest *requested) {
    int64_t each = 0;
    for (Gres gres; is_gres && slurm_take_gres(&value, &gres);)
        each += gres.shared ? 0 : gres.count;
    for (Slice item; !is_gres && slurm_take_item(&value, &item);) {
        slice_cut_last(item, ':', NULL, &item);
        each += slurm_count(item);
    }
    if (requested->gpus && each <= MAX_GPUS_A_NODE)
        requested->gpus_a_node = (int32_t)each;
}

static void defer(SlurmRequest *requested, uint8_t by) {
    requested->deferred_by = MAX(requested->deferred_by, by);
}

static bool read_queue_option(Slice word, Slice *line, SlurmRequest *requested) {
    Slice value;
    if (slice_is(word, "-H") || slice_is(word, "--hold"))
        defer(requested, DEFERRED_BY_HOLD);
    else if (slice_is(word, "--exclusive"))
        requested->whole_node = true;
    else if (slice_is(word, "--exclusive=user"))
        requested->own_user_only = true;
    else if (take_option(word, line, "-d", "--dependency", &value))
        defer(requested, DEFERRED_BY_DEPENDENCY);
    else if (take_option(word, line, "-b", "--begin", &value))
        defer(requested, DEFERRED_BY_BEGIN);
    else if (take_option(word, line, "-a", "--array", &value))
        defer(requested, slice_contains(value, "%") ? DEFERRED_BY_THROTTLE : 0);
    else
        return skip_value(word, line);
    return true;
}

static bool read_option(Site *site, Slice word, Slice *line, SlurmRequest *requested) {
    Slice value;
    if (take_option(word, line, "-w", "--nodelist", &value))
        requested->pinned = slurm_name(site, value);
    else if (take_option(word, line, "-x", "--exclude", &value))
        requested->excluded = slurm_name(site, value);
    else if (take_option(word, line, NULL, "--prefer", &value))
        requested->prefer = slurm_name(site, value);
    else if (take_option(word, line, NULL, "--mem", &value))
        requested->mem_a_node_mb = slurm_megabytes(value);
    else if (take_option(word, line, NULL, "--gres", &value))
        read_even_split(value, true, requested);
    else if (take_option(word, line, NULL, "--gpus-per-node", &value))
        read_even_split(value, false, requested);
    else if (take_option(word, line, NULL, "--reservation", &value))
        requested->reservation = slurm_name(site, value);
    else if (take_option(word, line, "-A", "--account", &value))
        requested->account = slurm_name(site, value);
    else
        return read_queue_option(word, line, requested);
    return true;
}

void slurm_read_command(Site *site, Slice line, int32_t part, SlurmRequest *requested) {
    Slice word;
    slice_take_word(&line, &word);
    while (part >= 0 && slice_take_word(&line, &word)) {
        if (slice_is(word, ":"))
            part--;
        else if (part == 0 && (word.data[0] != '-' || !read_option(site, word, &line, requested)))
            return;
    }
}
