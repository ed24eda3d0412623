/* Works out zones and years from what a pass over the files has shown, and reports the guesses. */
#include "parsers/input/clocks_internal.h"

#include <stdio.h>

/* No zone changes its offset twice within this time. */
#define SHORTEST_SEASON (20 * DAY)
enum { QUARTERS = 14 * 4 };

static int compare_times(const void *left, const void *right) {
    const Hint *a = left, *b = right;
    int order = COMPARE(a->utc, b->utc);
    return order ? order : COMPARE(a->offset, b->offset);
}

static int compare_sources(const void *left, const void *right) {
    int order = COMPARE(((const Hint *)left)->ref.source, ((const Hint *)right)->ref.source);
    return order ? order : compare_times(left, right);
}

static Duration commonest_offset(const Hint *hints, size_t count) {
    size_t votes[2 * QUARTERS + 1] = {0}, best = QUARTERS;
    for (size_t i = 0; i < count; i++)
        votes[hints[i].offset / (15 * MINUTE) + QUARTERS]++;
    for (size_t i = 0; i < COUNT_OF(votes); i++)
        best = votes[i] > votes[best] ? i : best;
    return ((Duration)best - QUARTERS) * 15 * MINUTE;
}

static bool follow_hints(Revealed *revealed, const Hint *hints, size_t count) {
    for (const Hint *hint = hints; hint < hints + count; hint++) {
        size_t spans = revealed->zone.spans.count;
        const ZoneSpan *last = spans ? &revealed->zone.spans.items[spans - 1] : NULL;
        if (last && last->offset == hint->offset) {
            revealed->last_hints.items[spans - 1] = hint->utc;
            continue;
        }
        /* Daylight saving moves the clocks by an hour, and seldom. */
        if (last && (llabs(last->offset - hint->offset) != HOUR ||
                     (spans > 1 && hint->utc - last->from < SHORTEST_SEASON)))
            return false;
        vec_push(&revealed->zone.spans, (ZoneSpan){hint->utc, hint->offset});
        vec_push(&revealed->last_hints, hint->utc);
    }
    return true;
}

static void name_zone(Zone *zone) {
    Duration first = zone->spans.items[0].offset;
    if (first || zone->spans.count > 1)
        snprintf(zone->name, sizeof zone->name, "%c%02d:%02d%s", first < 0 ? '-' : '+',
                 (int)(llabs(first) / HOUR), (int)(llabs(first) / MINUTE % 60),
                 zone->spans.count > 1 ? " and others" : "");
    else
        snprintf(zone->name, sizeof zone->name, "UTC");
}

/* From hints in time order. If they contradict each other, the commonest offset wins. */
static const Revealed *reveal(Clocks *clocks, const Hint *hints, size_t count) {
    Revealed *revealed = xcalloc(1, sizeof *revealed);
    vec_push(&clocks->revealed, revealed);
    revealed->commonest = commonest_offset(hints, count);
    revealed->steady = follow_hints(revealed, hints, count);
    if (!revealed->steady) {
        revealed->zone.spans.count = 1;
        revealed->zone.spans.items[0].offset = revealed->commonest;
    }
    name_zone(&revealed->zone);
    return revealed;
}

static bool share_a_folder(const FileClock *a, const FileClock *b) {
    Slice left = {0}, right = {0};
    slice_cut_last(slice_of(a->path), '/', &left, NULL);
    slice_cut_last(slice_of(b->path), '/', &right, NULL);
    return slice_equal(left, right);
}

/* A file without hints takes the zone of a neighbour by name that has one. */
static void borrow_from_neighbours(Clocks *clocks, bool backwards) {
    const FileClock *lender = NULL;
    for (size_t i = 0; i < clocks->order.count; i++) {
        FileClock *file = clocks->order.items[backwards ? clocks->order.count - 1 - i : i];
        if (!file->revealed && !file->zone && lender && share_a_folder(file, lender)) {
            file->revealed = lender->revealed;
            file->zone_is_guess = true;
        }
        lender = file->revealed ? file : lender;
    }
}

/* Each file by its own hints. Returns whether any two then differ. */
static bool reveal_each(Clocks *clocks, Hint *hints, size_t count, Duration common) {
    bool differ = false;
    qsort(hints, count, sizeof *hints, compare_sources);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && hints[end].ref.source == hints[first].ref.source)
            end++;
        const Revealed *own = reveal(clocks, hints + first, end - first);
        clocks->files.items[hints[first].ref.source - 1].revealed = own;
        differ = differ || own->commonest != common;
        for (size_t i = first; i < end && !own->steady && !clocks->conflict.source; i++)
            if (hints[i].offset != own->commonest)
                clocks->conflict = hints[i].ref;
    }
    return differ;
}

/* A change of offset is daylight saving, and not a second zone, only if it can fall in a month
 * when clocks change. */
static bool is_one_zone(const Revealed *all) {
    for (size_t i = 1; all->steady && i < all->zone.spans.count; i++) {
        Time from = all->last_hints.items[i - 1], until = all->zone.spans.items[i].from;
        int month = civil_from_time(until).month;
        bool in_season = month == 3 || month == 4 || (month >= 9 && month <= 11);
        if (until - from < SHORTEST_SEASON && !in_season)
            return false;
    }
    return all->steady;
}

/* Returns whether any zone is not the UTC that was assumed. */
static bool learn_zones(Clocks *clocks) {
    VEC(Hint) hints = {0};
    bool shifted = false;
    VEC_EACH (hint, &clocks->hints)
        if (!clocks->files.items[hint->ref.source - 1].zone) {
            vec_push(&hints, *hint);
            shifted = shifted || hint->offset;
        }
    if (!hints.count)
        return false;
    vec_sort(&hints, compare_times);
    const Revealed *all = reveal(clocks, hints.items, hints.count);
    bool several =
        !is_one_zone(all) && reveal_each(clocks, hints.items, hints.count, all->commonest);
    if (several) {
        borrow_from_neighbours(clocks, false);
        borrow_from_neighbours(clocks, true);
    }
    VEC_EACH (file, &clocks->files)
        if (!file->zone && !file->revealed) {
            file->revealed = all;
            file->zone_is_guess = several;
        }
    vec_free(&hints);
    return shifted;
}

static Time first_time(const FileClock *file) {
    return civil_to_time(&file->seen.first);
}

/* The year of its first stamp, if its last is in the twelve months that end at `limit`. */
static int year_ending_by(const FileClock *file, Time limit) {
    Civil last = civil_from_time(file->seen.last_yearless);
    return MAX(file->seen.year + year_before(last, limit) - last.year, 1);
}

static Time last_time(const FileClock *file) {
    Civil last = civil_from_time(file->seen.last_yearless);
    last.year += file->year - file->seen.year;
    return civil_to_time(&last);
}

/* From its own hints, else the next rotation, else the other files, else the file's date. */
static void learn_year(const Clocks *clocks, FileClock *file) {
    const FileClock *next = file->next && file->next->seen.year ? file->next : NULL;
    Time dated = clocks->latest_dated != NO_TIME ? clocks->latest_dated : clocks->latest_in_table;
    if (file->seen.votes) {
        file->year = MAX(file->seen.voted_year, 1);
    } else if (next) {
        file->year = year_ending_by(file, last_time(next) + 30 * DAY);
        file->year_is_guess = next->year_is_guess;
    } else {
        file->year =
            year_ending_by(file, dated != NO_TIME ? dated + 183 * DAY : file_clock_limit(file));
        file->year_is_guess = dated == NO_TIME;
    }
}

/* --year dates the first stamp. If some files lie early in that year and the rest more than half a
 * year later, the early ones follow the new year. */
static void cross_new_year(Clocks *clocks) {
    Time early_end = NO_TIME, late_start = FOREVER;
    VEC_EACH (file, &clocks->files) {
        if (!file->seen.year || !file->given_year)
            continue;
        if (file->seen.first.month <= 6)
            early_end = MAX(early_end, file->seen.last_yearless);
        else
            late_start = MIN(late_start, first_time(file));
    }
    if (early_end == NO_TIME || late_start == FOREVER || late_start - early_end <= 183 * DAY)
        return;
    VEC_EACH (file, &clocks->files)
        if (file->seen.year && file->given_year && file->seen.first.month <= 6 &&
            !(file->seen.votes && file->seen.voted_year == file->given_year))
            file->year = MIN(file->given_year + 1, 9999);
}

bool clocks_learn(Clocks *clocks) {
    bool again = learn_zones(clocks);
    cross_new_year(clocks);
    for (size_t i = clocks->order.count; i-- > 0;) {
        FileClock *file = clocks->order.items[i];
        if (file->seen.year && !file->given_year)
            learn_year(clocks, file);
        again = again || (file->seen.year && file->year != file->seen.year);
    }
    if (!again)
        return false;
    VEC_EACH (file, &clocks->files)
        file_clock_reset(file);
    clocks->hints.count = 0;
    return true;
}

/* One stray hint is no reason to doubt the user. */
static void warn_of_wrong_zone(const Clocks *clocks, History *history) {
    const Hint *shown = NULL;
    size_t against = 0, agreeing = 0;
    VEC_EACH (hint, &clocks->hints) {
        const Zone *zone = clocks->files.items[hint->ref.source - 1].zone;
        bool differs = zone && zone_offset_at(zone, hint->utc) != hint->offset;
        shown = shown || !differs ? shown : hint;
        against += differs;
        agreeing += zone && !differs;
    }
    if (shown && against * 20 > agreeing)
        history_warn(
            history, "%s:%u: --tz %s contradicts the files, which show local time as UTC%+g h",
            history->sources.items[shown->ref.source - 1].path, shown->ref.line,
            clocks->files.items[shown->ref.source - 1].zone->name, (double)shown->offset / HOUR);
    if (clocks->conflict.source)
        history_warn(history,
                     "%s:%u: the times here show another zone than most of the file does; give "
                     "--tz to settle it",
                     history->sources.items[clocks->conflict.source - 1].path,
                     clocks->conflict.line);
}

/* Each warning is given once, for the first file that needs it. */
typedef struct Warned {
    bool no_zone, guessed_zone, no_year, wrong_year;
} Warned;

static bool once(bool *warned, bool condition) {
    bool first = condition && !*warned;
    *warned = *warned || condition;
    return first;
}

static void warn_of_guesses(const FileClock *file, const Source *source, History *history,
                            Warned *warned) {
    const Seen *seen = &file->seen;
    if (once(&warned->no_zone, seen->used_zone && !file->zone && !file->revealed))
        history_warn(history,
                     "%s: its times have no zone, so UTC is assumed; give --tz if that is wrong",
                     source->path);
    if (once(&warned->guessed_zone, seen->used_zone && file->zone_is_guess))
        history_warn(history,
                     "%s: the files are in different zones, and this one is assumed to be in %s; "
                     "give --tz GLOB=ZONE if that is wrong",
                     source->path, source->zone);
    if (once(&warned->no_year, seen->year && file->year_is_guess))
        history_warn(history,
                     "%s: its times have no year, so %d is assumed from the file's date; give "
                     "--year if that is wrong",
                     source->path, source->year);
    bool contradicted = seen->impossible_day || (seen->votes && seen->voted_year != seen->year) ||
                        (!seen->votes && seen->misfit_hints && !file->given_year);
    if (once(&warned->wrong_year, seen->year && contradicted))
        history_warn(history,
                     "%s: its dates do not fit the year %d; give the right one with --year",
                     source->path, source->year);
}

void clocks_report(const Clocks *clocks, History *history) {
    Warned warned = {0};
    VEC_EACH (each, &clocks->order) {
        const FileClock *file = *each;
        Source *source = &history->sources.items[file - clocks->files.items];
        const char *zone = file->zone       ? file->zone->name
                           : file->revealed ? file->revealed->zone.name
                                            : "UTC";
        source->zone = file->seen.used_zone ? history_printf(history, "%s", zone) : NULL;
        source->year = file->seen.year;
        warn_of_guesses(file, source, history, &warned);
    }
    warn_of_wrong_zone(clocks, history);
}
