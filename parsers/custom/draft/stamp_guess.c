/* Each usual layout is tried in each usual place. */
#include "parsers/custom/draft/stamp_guess.h"

#include "parsers/input/time_layout.h"

#include <ctype.h>

enum { LINES_TRIED = 200, LATEST_START = 64 };

/* Among layouts that fit equally often, the earlier wins. */
static const char *const LAYOUTS[] = {"iso",         "%Y/%m/%d %H:%M:%S,%f",
                                      "%Y/%m/%d %T", "%d/%m/%Y %T",
                                      "%m/%d/%Y %T", "%d.%m.%Y %T",
                                      "%d-%m-%Y %T", "%d/%b/%Y:%T %z",
                                      "%d-%b-%Y %T", "%d %b %Y %T",
                                      "syslog",      "%m%d %T",
                                      "epoch-ms",    "epoch"};
static const char *const FIELDS[] = {"time",     "timestamp", "ts", "@timestamp", "asctime",
                                     "datetime", "date",      "t",  "at",         "when"};

/* A number of ten digits reads as seconds, and one of thirteen only as milliseconds. */
static bool take_stamp(const char *layout, Slice *cursor, Civil *civil) {
    enum { FIRST_YEAR = 1990, LAST_YEAR = 2200 };
    return time_layout_take(layout, cursor, civil) &&
           (!civil->year || (civil->year >= FIRST_YEAR && civil->year <= LAST_YEAR));
}

/* It returns the stamp's text, which is empty if there is none. */
static Slice find_in_text(const StampGuess *guess, Slice line, Civil *civil) {
    size_t latest = guess->place == STAMP_IN_LINE ? MIN(line.length, LATEST_START) : 0;
    for (size_t start = 0; start <= latest; start++) {
        Slice rest = slice_from(line, start);
        bool begins_word = start == 0 || !is_digit(line.data[start - 1]);
        if (begins_word && rest.length && isalnum((uint8_t)rest.data[0]) &&
            take_stamp(guess->layout, &rest, civil))
            return (Slice){line.data + start, line.length - start - rest.length};
    }
    return SLICE("");
}

static bool is_in_json(const StampGuess *guess, JsonLine *json, Civil *civil) {
    Text value = {0};
    json_line_field(json, slice_of(guess->field), &value);
    Slice rest = text_slice(&value);
    bool found = take_stamp(guess->layout, &rest, civil) && !rest.length;
    vec_free(&value);
    return found;
}

bool stamp_guess_take(const StampGuess *guess, JsonLine *json, Slice *line) {
    Civil civil;
    if (guess->place == STAMP_IN_JSON)
        return is_in_json(guess, json, &civil);
    Slice stamp = find_in_text(guess, *line, &civil);
    if (stamp.length)
        *line = slice_from(*line, (size_t)(stamp.data - line->data) + stamp.length);
    return stamp.length;
}

/* The pattern has the stamp's punctuation, with any digits, letters and fraction between. */
static void write_time_at(Text *pattern, Slice stamp) {
    text_add_string(pattern, "(?<time>");
    const char *previous = "";
    for (size_t i = 0; i < stamp.length; i++) {
        char c = stamp.data[i];
        const char *run = "";
        if (is_digit(c))
            run = "\\d+";
        else if (isalpha((uint8_t)c))
            run = "[A-Za-z]+";
        else if (is_blank(c))
            run = " +";
        if (!*run)
            text_printf(pattern, "%s%c", strchr(".+", c) ? "\\" : "", c);
        else if (strcmp(run, previous) != 0)
            text_add_string(pattern, run);
        previous = run;
    }
    text_add_char(pattern, ')');
}

typedef struct Contest {
    Slice lines;
    JsonLine *json;
    StampGuess best;
    int most;
    Slice first_stamp; /* of the best */
} Contest;

static void enter(Contest *contest, StampGuess guess) {
    int stamped = 0;
    Slice rest = contest->lines, line, first_stamp = {0};
    for (int tried = 0; tried < LINES_TRIED && slice_take_field(&rest, '\n', &line); tried++) {
        Civil civil;
        Slice stamp = {0};
        json_line_set(contest->json, slice_trim(line));
        if (guess.place != STAMP_IN_JSON)
            stamp = find_in_text(&guess, slice_trim(line), &civil);
        if (!stamp.length &&
            !(guess.place == STAMP_IN_JSON && is_in_json(&guess, contest->json, &civil)))
            continue;
        guess.has_zone = civil.has_offset;
        if (stamped++ == 0)
            first_stamp = stamp;
    }
    if (stamped > contest->most)
        *contest = (Contest){contest->lines, contest->json, guess, stamped, first_stamp};
}

StampGuess stamp_guess(Slice lines, JsonLine *json) {
    Contest contest = {lines, json};
    for (size_t i = 0; i < COUNT_OF(LAYOUTS); i++)
        enter(&contest, (StampGuess){LAYOUTS[i], STAMP_AT_START});
    for (size_t field = 0; field < COUNT_OF(FIELDS); field++)
        for (size_t i = 0; i < COUNT_OF(LAYOUTS); i++)
            enter(&contest, (StampGuess){LAYOUTS[i], STAMP_IN_JSON, FIELDS[field]});
    /* A traceback may quote a time, so a stamp elsewhere in the line has to be far commoner. */
    contest.most += contest.most / 2;
    for (size_t i = 0; i < COUNT_OF(LAYOUTS); i++)
        enter(&contest, (StampGuess){LAYOUTS[i], STAMP_IN_LINE});
    if (contest.best.place == STAMP_IN_LINE)
        write_time_at(&contest.best.time_at, contest.first_stamp);
    return contest.best;
}
