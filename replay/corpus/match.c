#include "replay/corpus/match.h"

#include "case/findings.h"

enum { MOST_DIFFERING_KEYS = 2 };

static bool add_name(Text *text, const Names *names, Name name) {
    text_add(text, names_slice(names, name));
    return name;
}

static bool add_time(Text *text, Time time) {
    bool known = time != NO_TIME && time != FOREVER;
    text_add_string(text, known ? time_iso(time).text : "");
    return known;
}

static void add_parties(Text *text, const Names *names, const Finding *finding, EntryKey key) {
    for (size_t i = 0; i < finding->party_count; i++) {
        const Party *party = &finding->parties[i];
        text_add_string(text, i ? ", " : "");
        if (key == ENTRY_JOBS ? !party->job : !party->run)
            text_add_string(text, "null");
        else if (key == ENTRY_JOBS)
            add_name(text, names, party->job);
        else
            text_add_int(text, party->run);
    }
}

bool matching_add_value(const Matching *matching, const Finding *finding, EntryKey key,
                        Text *text) {
    switch (key) {
    case ENTRY_NODE:
        return add_name(text, matching->names, finding->node);
    case ENTRY_GPU:
        return add_name(text, matching->names, finding->gpu);
    case ENTRY_CAUSE:
        return add_name(text, matching->names, finding->cause);
    case ENTRY_START:
        return add_time(text, finding->start);
    case ENTRY_END:
        return add_time(text, finding->end);
    case ENTRY_JOBS:
    case ENTRY_RUNS:
        add_parties(text, matching->names, finding, key);
        break;
    case ENTRY_CHECK:
        text_add_string(text, check_name(finding->check));
        break;
    case ENTRY_CONFIDENCE:
        text_add_string(text, finding_confidence(finding));
        break;
    case ENTRY_ID:
        text_add_int(text, finding - matching->checked->findings.items + 1);
        break;
    case ENTRY_KEY:
        text_add_string(text, finding_key(finding).text);
        break;
    default:
        text_add_string(text, finding->message);
    }
    return true;
}

static bool has_jobs(const Names *names, const Finding *finding, const CaseEntry *entry) {
    for (size_t i = 0; i < entry->job_count; i++) {
        Name job = names_find(names, slice_of(entry->jobs[i]));
        bool unknown = !job && *entry->jobs[i];
        if (unknown || !finding_names_job(finding, job))
            return false;
    }
    return true;
}

static bool agrees(const Matching *matching, const CaseEntry *entry, const Finding *finding,
                   EntryKey key, Text *scratch) {
    if (key == ENTRY_JOBS)
        return has_jobs(matching->names, finding, entry);
    scratch->count = 0;
    bool known = matching_add_value(matching, finding, key, scratch);
    return entry->values[key] ? known && slice_is(text_slice(scratch), entry->values[key]) : !known;
}

/* The keys in which they differ; it stops once there are more than `most`. */
static uint32_t differing_keys(const Matching *matching, const CaseEntry *entry,
                               const Finding *finding, int most, Text *scratch) {
    uint32_t keys = 0;
    for (EntryKey key = 0; key < ENTRY_KEY_COUNT && __builtin_popcount(keys) <= most; key++)
        if (entry->keys >> key & 1 && !agrees(matching, entry, finding, key, scratch))
            keys |= 1U << key;
    return keys;
}

/* For each job a chain of its findings, and for NO_NAME one of them all, so that a case with an
 * entry for each of many findings does not take quadratic time. */
typedef struct Link {
    uint32_t finding, next; /* `next` is an index + 1 */
} Link;

typedef struct Chains {
    NameTable first;
    VEC(Link) links;
} Chains;

static void chain(Chains *chains, Name job, uint32_t finding) {
    vec_push(&chains->links, (Link){finding, name_table_get(&chains->first, job)});
    name_table_set(&chains->first, job, (uint32_t)chains->links.count);
}

static Chains chain_by_job(const CheckResult *checked) {
    Chains chains = {0};
    for (uint32_t i = 0; i < checked->findings.count; i++) {
        const Finding *finding = &checked->findings.items[i];
        chain(&chains, NO_NAME, i);
        for (size_t party = 0; party < finding->party_count; party++)
            if (finding->parties[party].job)
                chain(&chains, finding->parties[party].job, i);
    }
    return chains;
}

/* Marks the findings that the entry matches; false if there is none. */
static bool mark(const Matching *matching, const Chains *chains, const CaseEntry *entry,
                 bool *matched) {
    Name job = entry->job_count ? names_add_string(matching->names, entry->jobs[0]) : NO_NAME;
    Text scratch = {0};
    bool any = false;
    for (uint32_t at = name_table_get(&chains->first, job); at && at <= chains->links.count;) {
        Link link = chains->links.items[at - 1];
        const Finding *finding = &matching->checked->findings.items[link.finding];
        if (!differing_keys(matching, entry, finding, 0, &scratch))
            any = matched[link.finding] = true;
        at = link.next;
    }
    vec_free(&scratch);
    return any;
}

Matching case_yaml_match(const CaseYaml *spec, Names *names, const CheckResult *checked,
                         DefectSet defects) {
    Matching matching = {names, checked, defects};
    Chains chains = chain_by_job(checked);
    bool *matched = xcalloc(checked->findings.count + 1, sizeof *matched);
    VEC_EACH (entry, &spec->entries)
        if (!mark(&matching, &chains, entry, matched) && entry->expected)
            vec_push(&matching.missing, entry);
    for (size_t i = 0; i < checked->findings.count; i++)
        if (!matched[i])
            vec_push(&matching.unexpected, &checked->findings.items[i]);
    free(matched);
    vec_free(&chains.first);
    vec_free(&chains.links);
    return matching;
}

void matching_free(Matching *matching) {
    vec_free(&matching->missing);
    vec_free(&matching->unexpected);
}

const Finding *matching_nearest(const Matching *matching, const CaseEntry *entry, uint32_t *keys) {
    const Finding *nearest = NULL;
    int most = MIN(MOST_DIFFERING_KEYS, __builtin_popcount(entry->keys) / 2);
    size_t unexpected = matching->unexpected.count;
    Text scratch = {0};
    /* The unexpected ones go first, to win a tie. */
    for (size_t i = 0; most > 0 && i < unexpected + matching->checked->findings.count; i++) {
        const Finding *finding = i < unexpected
                                     ? matching->unexpected.items[i]
                                     : &matching->checked->findings.items[i - unexpected];
        uint32_t differing = differing_keys(matching, entry, finding, most, &scratch);
        if (__builtin_popcount(differing) <= most) {
            nearest = finding;
            *keys = differing;
            most = __builtin_popcount(differing) - 1;
        }
    }
    vec_free(&scratch);
    return nearest;
}
