/* Goes through a text from left to right. At each place the first rule that fits takes its part. */
#include "parsers/slurm/values.h"
#include "reports/anonymize/scrubber.h"
#include "reports/anonymize/shapes.h"
#include "reports/anonymize/vocabulary.h"

/* A longer name is still hidden, word by word. A name such as 12 is like any other number. */
enum { LONGEST_MATCH = 256, SHORTEST_NUMERIC_NAME = 4, MOST_HOSTS_LISTED = 16 };

typedef struct Scan {
    Scrubber *scrubber;
    Text *out;
    Slice text;
    bool is_log_line;
    size_t hidden_until; /* the end of the last part that was replaced */
} Scan;

static bool is_token_at(const Scan *scan, size_t at) {
    return at < scan->text.length && is_token_byte(scan->text.data[at]);
}

static Slice part(const Scan *scan, size_t at, size_t length) {
    return slice_first(slice_from(scan->text, at), length);
}

static Slice token_at(const Scan *scan, size_t at) {
    size_t end = at;
    while (is_token_at(scan, end))
        end++;
    return part(scan, at, end - at);
}

static size_t count_bytes(Slice text, bool (*counts)(char)) {
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += counts(text.data[i]);
    return count;
}

static bool is_number(Slice text) {
    return count_bytes(text, is_digit) == text.length;
}

/* Where a name is also a common word, a key or a small number, it is taken to be that. */
static bool stands_for_name(const Scan *scan, Slice name, size_t end) {
    if (count_bytes(name, is_token_byte) == count_bytes(name, is_digit))
        return count_bytes(name, is_digit) >= SHORTEST_NUMERIC_NAME;
    if (!scrubber_is_plain(scan->scrubber, name))
        return true;
    bool is_job_name = slice_starts(scrubber_lookup(scan->scrubber, name), "name-");
    return (scan->is_log_line || !is_job_name) && !slice_starts(slice_from(scan->text, end), "=");
}

/* Of the longest known name that starts here and splits no token. */
static size_t known_length(const Scan *scan, size_t at) {
    size_t most = MIN(MIN(scan->scrubber->longest_known, LONGEST_MATCH), scan->text.length - at);
    for (size_t length = most; length; length--) {
        size_t end = at + length;
        Slice name = part(scan, at, length);
        if (!(is_token_at(scan, end - 1) && is_token_at(scan, end)) &&
            scrubber_lookup(scan->scrubber, name).length && stands_for_name(scan, name, end))
            return length;
    }
    return 0;
}

static size_t replace(Scan *scan, size_t at, size_t length, Slice alias) {
    text_add(scan->out, alias);
    scan->hidden_until = at + length;
    return length;
}

static size_t hide(Scan *scan, AliasKind kind, size_t at, size_t length) {
    return length ? replace(scan, at, length,
                            scrubber_hide(scan->scrubber, kind, part(scan, at, length)))
                  : 0;
}

static size_t take_path(Scan *scan, size_t at) {
    return hide(scan, ALIAS_PATH, at, path_length(scan->text, at));
}

static size_t take_known(Scan *scan, size_t at) {
    size_t length = known_length(scan, at);
    return length && !host_range_length(scan->text, at + length)
               ? replace(scan, at, length, scrubber_lookup(scan->scrubber, part(scan, at, length)))
               : 0;
}

static size_t take_address(Scan *scan, size_t at) {
    return hide(scan, ALIAS_ADDRESS, at, address_length(scan->text, at));
}

/* Slurm writes a user as alice(2003). */
static size_t take_number(Scan *scan, size_t at) {
    Slice token = token_at(scan, at);
    if (!token.length || !is_number(token))
        return 0;
    bool follows_hidden_name = at > 1 && scan->hidden_until == at - 1 &&
                               scan->text.data[at - 1] == '(' &&
                               slice_starts(slice_from(scan->text, at + token.length), ")");
    bool is_gpu_serial = slice_ends(slice_first(scan->text, at), "GPU_");
    if (is_place_of_uid(scan->text, at) || follows_hidden_name || is_gpu_serial)
        return hide(scan, ALIAS_ID, at, token.length);
    text_add(scan->out, token);
    return token.length;
}

/* Plain words make names too: node-12, memory-test. The native log's job-35 and gpu-2 are ids. */
static bool is_hyphenated_name(const Scan *scan, Slice words) {
    if (is_digit(words.data[0]) || !slice_contains(words, "-") ||
        names_find(&scan->scrubber->vocabulary, words))
        return false;
    return !((slice_take(&words, "job-") || slice_take(&words, "gpu-")) && is_number(words));
}

/* Tokens joined by dots and hyphens stand or fall together, as the parts of a host's name do. */
static size_t compound_length(const Scan *scan, size_t at, bool *is_public) {
    *is_public = true;
    for (size_t end = at;; end++) {
        Slice token = token_at(scan, end);
        *is_public = *is_public && token_is_public(&scan->scrubber->vocabulary, token);
        end += token.length;
        if (!is_token_at(scan, end + 1) || !is_one_of(scan->text.data[end], ".-") ||
            known_length(scan, end + 1) || address_length(scan->text, end + 1))
            return end - at;
    }
}

/* What follows a hidden name and a dot or an @ is its domain. */
static bool is_domain(const Scan *scan, size_t at, Slice words) {
    return at > 1 && scan->hidden_until == at - 1 && is_one_of(scan->text.data[at - 1], ".@") &&
           slice_contains(words, ".") && !slice_starts(words, "log.");
}

typedef struct HostListing {
    Scrubber *scrubber;
    Text hosts;
    size_t count;
} HostListing;

static void list_host(void *context, Slice host) {
    HostListing *listing = context;
    Slice known = scrubber_lookup(listing->scrubber, host);
    if (listing->count++ < MOST_HOSTS_LISTED)
        text_add_item(&listing->hosts,
                      known.length ? known : scrubber_hide(listing->scrubber, ALIAS_ID, host));
}

/* gpu[01-02] becomes host-1,host-2. */
static size_t replace_hostlist(Scan *scan, size_t at, size_t length) {
    HostListing listing = {scan->scrubber};
    bool sound = slurm_hostlist_each(part(scan, at, length), list_host, &listing);
    text_add_string(&listing.hosts, listing.count > MOST_HOSTS_LISTED ? ",..." : "");
    if (sound)
        replace(scan, at, length, text_slice(&listing.hosts));
    else
        hide(scan, ALIAS_ID, at, length);
    vec_free(&listing.hosts);
    return length;
}

static size_t take_words(Scan *scan, size_t at) {
    if (!is_token_at(scan, at))
        return 0;
    bool is_public;
    Slice words = part(scan, at, compound_length(scan, at, &is_public));
    size_t range = host_range_length(scan->text, at + words.length);
    if (range)
        return replace_hostlist(scan, at, words.length + range);
    bool is_key = slice_starts(slice_from(scan->text, at + words.length), "=");
    bool is_value_of_name = is_place_of_name(scan->text, at) && !slice_is(words, "null") && !is_key;
    if (!is_public || is_value_of_name || is_hyphenated_name(scan, words) ||
        is_domain(scan, at, words))
        return hide(scan, count_bytes(words, is_digit) ? ALIAS_ID : ALIAS_WORD, at, words.length);
    text_add(scan->out, words);
    return words.length;
}

static size_t take_byte(Scan *scan, size_t at) {
    text_add_char(scan->out, scan->text.data[at]);
    return 1;
}

static void scrub(Scan *scan) {
    static size_t (*const rules[])(Scan *, size_t) = {take_path,   take_known, take_address,
                                                      take_number, take_words, take_byte};
    for (size_t at = 0, taken = 0; at < scan->text.length; at += taken, taken = 0)
        for (size_t rule = 0; !taken; rule++)
            taken = rules[rule](scan, at);
}

void scrub_log_line(Scrubber *scrubber, Text *out, Slice line) {
    scrub(&(Scan){scrubber, out, line, .is_log_line = true});
}

void scrub_sentence(Scrubber *scrubber, Text *out, Slice sentence) {
    scrub(&(Scan){scrubber, out, sentence});
}
