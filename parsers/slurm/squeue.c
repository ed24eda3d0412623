/* Polls of squeue and sprio, in columns of any width. They give reasons and priorities. They are
 * too coarse to place a run, so they do that only where no other source has any job. */
#include "parsers/input/fields.h"
#include "parsers/input/poll_stamp.h"
#include "parsers/slurm/snapshots.h"

enum { JOB, PARTITION, QOS, USER, ACCOUNT, STATE, TIME, NODES, GRES, PRIORITY, REASON, WANTED };
enum { MOST_FIELDS = 64, HEADER_WITHIN = 8 };

static const char *const TITLES[WANTED] = {"JOBID",
                                           "PARTITION",
                                           "QOS",
                                           "USER",
                                           "ACCOUNT",
                                           "ST|STATE",
                                           "TIME",
                                           "NODES",
                                           "TRES_PER_NODE",
                                           "PRIORITY",
                                           "NODELIST(REASON)|REASON"};

typedef struct Listing {
    Site *site;
    Reading *reading;
    Moment poll;
    size_t field_count, name_field; /* `name_field` is MOST_FIELDS if there is none. */
    size_t field_of[WANTED];        /* Likewise. */
    bool has_bars, ends_in_reason;
    Slice cells[WANTED];
    Map fact_of_job; /* This has an index into Site.queue_facts, plus 1. */
} Listing;

static size_t split(Slice line, bool has_bars, Slice *fields) {
    size_t count = 0;
    while (count < MOST_FIELDS && (has_bars ? slice_take_field(&line, '|', &fields[count])
                                            : slice_take_word(&line, &fields[count])))
        count++;
    return count;
}

static bool read_header(Listing *listing, Slice line) {
    Slice fields[MOST_FIELDS];
    if (!slice_contains(line, "JOBID"))
        return false;
    listing->has_bars = slice_contains(line, "|");
    listing->field_count = split(line, listing->has_bars, fields);
    listing->name_field = MOST_FIELDS;
    for (size_t column = 0; column < WANTED; column++)
        listing->field_of[column] = MOST_FIELDS;
    for (size_t i = 0; i < listing->field_count; i++) {
        if (slice_is(fields[i], "NAME"))
            listing->name_field = i;
        for (size_t column = 0; column < WANTED; column++)
            if (field_is_among(fields[i], TITLES[column]))
                listing->field_of[column] = i;
    }
    listing->ends_in_reason = listing->field_of[REASON] + 1 == listing->field_count;
    return true;
}

static Slice take_last_brackets(Slice *line) {
    int depth = 0;
    for (size_t at = line->length; slice_ends(*line, ")") && at-- > 0;) {
        depth += (line->data[at] == ')') - (line->data[at] == '(');
        if (depth == 0) {
            Slice brackets = slice_from(*line, at);
            line->length = at;
            return brackets;
        }
    }
    return (Slice){0};
}

/* Only a job's name and a reason in brackets may have blanks. */
static bool read_cells(Listing *listing, Slice line) {
    Slice fields[MOST_FIELDS], reason = {0};
    line = slice_trim(line);
    if (!listing->has_bars && listing->ends_in_reason)
        reason = take_last_brackets(&line);
    size_t count = split(line, listing->has_bars, fields);
    if (reason.length && count < MOST_FIELDS)
        fields[count++] = reason;
    size_t extra = count > listing->field_count ? count - listing->field_count : 0;
    for (size_t column = 0; column < WANTED; column++) {
        size_t field = listing->field_of[column];
        if (field > listing->name_field)
            field += extra;
        listing->cells[column] = field < count ? fields[field] : (Slice){0};
    }
    return count + 1 >= listing->field_count; /* The last column may be blank. */
}

static uint32_t add_request(Listing *listing) {
    Site *site = listing->site;
    const Slice *cells = listing->cells;
    SlurmRequest requested = {.user = slurm_name(site, cells[USER]),
                              .partition = slurm_name(site, cells[PARTITION]),
                              .qos = slurm_name(site, cells[QOS]),
                              .account = slurm_name(site, cells[ACCOUNT]),
                              .nodes = slurm_count(cells[NODES])};
    if (slice_contains(cells[GRES], "gpu"))
        slurm_request_gres(site, &requested, cells[GRES], (Slice){0}, (Slice){0});
    vec_push(&site->requests, requested);
    return (uint32_t)site->requests.count;
}

/* It returns false for a job that neither waits nor runs. */
static bool read_state(Listing *listing, QueueFact *fact) {
    Slice state = listing->cells[STATE], last = listing->cells[REASON];
    fact->priority = slurm_priority(listing->cells[PRIORITY]);
    if (listing->field_of[REASON] == MOST_FIELDS) {
        fact->kind = QUEUE_RANKED;
    } else if (field_is_among(state, "PD|PENDING")) {
        if (slice_ends(last, ")") && slice_take(&last, "("))
            last.length--;
        fact->reason = names_add(listing->site->names, last);
    } else if (field_is_among(state, "R|RUNNING")) {
        fact->kind = QUEUE_RUNNING;
        fact->nodes = slurm_name(listing->site, last);
        fact->ran_s = (int32_t)MIN(slurm_duration(listing->cells[TIME]) / SECOND, INT32_MAX);
    } else {
        return false;
    }
    return true;
}

static void read_row(Listing *listing, Slice line) {
    Site *site = listing->site;
    QueueFact fact = {.at = listing->poll};
    if (!read_cells(listing, line) ||
        !slurm_take_job(site, &listing->cells[JOB], &fact.job, &fact.parent)) {
        reading_malformed(listing->reading, "this row does not fit its header: %.*s",
                          SLICE_ARG(line));
        return;
    }
    if (!read_state(listing, &fact) || (!known(listing->poll) && fact.kind != QUEUE_RANKED))
        return;
    fact.at.ref = listing->reading->ref;
    fact.last = fact.at;
    uint32_t *slot = map_slot(&listing->fact_of_job, fact.job);
    QueueFact *before = *slot ? &site->queue_facts.items[*slot - 1] : NULL;
    if (before && before->kind == fact.kind && before->reason == fact.reason &&
        before->nodes == fact.nodes) {
        before->last = fact.at;
        return;
    }
    fact.requested = add_request(listing);
    vec_push(&site->queue_facts, fact);
    *slot = (uint32_t)site->queue_facts.count;
}

static bool read_listing(void *facts, Reading *reading) {
    Site *site = facts;
    Listing listing = {site, reading};
    size_t first = site->queue_facts.count;
    for (Slice line; reading_line(reading, &line);) {
        Stamp stamp;
        if (!slice_trim(line).length || read_header(&listing, line))
            continue;
        if (line.data[0] != ' ' && poll_stamp_read(reading, line, &stamp))
            listing.poll = moment_of(stamp, reading->ref);
        else if (listing.field_count)
            read_row(&listing, line);
    }
    for (size_t i = first; i < site->queue_facts.count; i++)
        site->queue_facts.items[i].is_gone =
            site->queue_facts.items[i].last.ref.line < listing.poll.ref.line;
    map_free(&listing.fact_of_job);
    return known(listing.poll) || listing.field_of[REASON] == MOST_FIELDS ||
           reading_refuse(reading, "this squeue output does not say when it was taken\n  collect "
                                   "it with: leasetrace record -o squeue.poll -- squeue");
}

static bool has_header(Slice head, const char *title, const char *other) {
    Slice line;
    for (int i = 0; i < HEADER_WITHIN && slice_take_field(&head, '\n', &line); i++)
        if (slice_contains(line, "JOBID") && slice_contains(line, title) &&
            slice_contains(line, other))
            return true;
    return false;
}

static int detect_squeue(Slice head, const char *path) {
    return has_header(head, "REASON", "ST") ? 80 : 0;
}

static int detect_sprio(Slice head, const char *path) {
    bool has_factor = has_header(head, "PRIORITY", " SITE") || has_header(head, "PRIORITY", " AGE");
    return has_factor && !detect_squeue(head, path) ? 80 : 0;
}

const Format SLURM_SQUEUE = {"squeue", "polls of `squeue`: why each job waits", detect_squeue,
                             read_listing};
const Format SLURM_SPRIO = {"sprio", "`sprio`: the order of the queue", detect_sprio, read_listing};
