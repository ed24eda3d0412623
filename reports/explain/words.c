/* The phrases about decisions and waits that the text, the page and the post-mortem share. */
#include "core/model/event_keys.h"
#include "reports/explain/report.h"

enum { LISTED_NAMES = 8, LISTED_PLACES = 2, LONGEST_LIST = 80 };

const Term STANDING_TERMS[STANDING_COUNT] = {
    [STANDING_FREE] = {"free", "free"},
    [STANDING_PREEMPTIBLE] = {"preemptible", "could be preempted"},
    [STANDING_UNKNOWN] = {"unknown", "may be held"},
    [STANDING_HELD] = {"held", "held, not to be preempted"},
    [STANDING_LEASED] = {"leased", "idle, but leased"},
    [STANDING_NO_ROOM] = {"no-room", "node short of CPUs or memory"},
    [STANDING_TOO_FEW] = {"too-few", "too few on its node"},
    [STANDING_UNHEALTHY] = {"unhealthy", "unhealthy"},
    [STANDING_WRONG_TYPE] = {"wrong-type", "wrong type"},
    [STANDING_TOO_SMALL] = {"too-small", "too little memory"},
    [STANDING_NOT_ALLOWED] = {"not-allowed", "not allowed for this job"},
};

const Term BLOCKER_TERMS[BLOCKER_COUNT] = {
    [BLOCKER_HELD] = {"held", "the GPUs that suit it were held by jobs that it may not preempt"},
    [BLOCKER_LEASED] = {"leased", "a GPU that suits it was idle, but leased to another job"},
    [BLOCKER_NO_ROOM] = {"no-room", "no node had enough free GPUs, CPUs and memory together"},
    [BLOCKER_UNHEALTHY] = {"unhealthy", "too few of the GPUs that suit it were healthy"},
    [BLOCKER_NO_SUCH_GPU] = {"no-such-gpu", "the logs show too few GPUs that suit it"},
    [BLOCKER_NONE_IF_PREEMPTING] = {"could-preempt",
                                    "there was a place only by preempting a job of lower priority"},
    [BLOCKER_NONE] = {"could-start", "there was a free place; the cause lies elsewhere, as in the "
                                     "scheduler's cycle, a limit or a dependency"},
    [BLOCKER_UNKNOWN] = {"unknown",
                         "the logs lack its request, the list of GPUs, or who held them"},
};

static void add_names(Text *text, const Names *names, const NameVec *list) {
    for (size_t i = 0; i < MIN(list->count, LISTED_NAMES); i++)
        text_printf(text, "%s%s", i ? ", " : "", names_text(names, list->items[i]));
    if (list->count > LISTED_NAMES)
        text_printf(text, " and %zu more", list->count - LISTED_NAMES);
}

static void add_place(Text *text, const Names *names, const Assignment *assignment) {
    if (assignment->gpus.count || assignment->nodes.count)
        text_add_string(text, " on ");
    add_names(text, names, assignment->gpus.count ? &assignment->gpus : &assignment->nodes);
}

static const char *victims_title(const Names *names, const NameVec *victims) {
    const char *title = job_title(names_text(names, victims->items[0]));
    return *title && victims->count > 1 ? "jobs " : title;
}

static void add_victims(Text *text, const Names *names, const char *verb,
                        const Assignment *assignment) {
    if (assignment->victims.count)
        text_printf(text, "%s %s", verb, victims_title(names, &assignment->victims));
    add_names(text, names, &assignment->victims);
}

void describe_decision(Text *text, const Names *names, const Decision *decision, Name subject) {
    if (decision->job != subject)
        text_printf(text, "%s%s ", JOB_ARG(names, decision->job));
    add_victims(text, names, "preempted", &decision->recorded);
    if (!decision->run) {
        text_add_string(text, ", and did not start");
        return;
    }
    text_printf(text, "%sstarted", decision->recorded.victims.count ? " and " : "");
    if (decision->run > 1)
        text_printf(text, " run %u", decision->run);
    add_place(text, names, &decision->recorded);
    if (decision->started != decision->time)
        text_printf(text, ", %s later", duration_readable(decision->started - decision->time).text);
}

void describe_agreement(Text *text, const Names *names, const Decision *decision) {
    if (decision->agreement == AGREEMENT_UNKNOWN) {
        text_add_string(text,
                        "the logs do not show enough to say what the corrected allocator would do");
    } else if (decision->agreement == AGREEMENT_SAME) {
        text_add_string(text, "the corrected allocator would do the same");
    } else if (decision->agreement == AGREEMENT_WOULD_WAIT) {
        text_add_string(text, "the corrected allocator would keep the job waiting");
    } else {
        text_add_string(text, "the corrected allocator would start it");
        add_place(text, names, &decision->corrected);
        add_victims(text, names, ", preempting", &decision->corrected);
    }
    if (decision->agreement == AGREEMENT_EQUAL)
        text_add_string(text, ", which is no better");
    if (decision->because)
        text_printf(text, ": %s", decision->because);
}

void describe_holder(Text *text, const Names *names, const Candidate *row) {
    if (!row->holder) {
        if (row->leased_to)
            text_printf(text, "leased to %s%s", JOB_ARG(names, row->leased_to));
        return;
    }
    text_add_string(text, names_text(names, row->holder));
    if (!isnan(row->holder_priority))
        text_printf(text, ", priority %.15g", row->holder_priority);
    text_printf(text, ", since %s", time_of_day(row->held_since).text);
    if (row->holder_state)
        text_printf(text, ", %s", row->holder_state);
    if (row->holder_unleased && row->leased_to)
        text_printf(text, ", under %s%s's lease", JOB_ARG(names, row->leased_to));
    else if (row->holder_unleased)
        text_add_string(text, ", with no lease");
    if (row->other_holder && row->holders > 2)
        text_printf(text, " (with %s and %u more)", names_text(names, row->other_holder),
                    row->holders - 2);
    else if (row->other_holder)
        text_printf(text, " (with %s)", names_text(names, row->other_holder));
    else if (row->holders > 1)
        text_printf(text, " (and %u more)", row->holders - 1);
}

/* A parser may list every GPU of the cluster. Such a list is written here, and taken away. */
static void abridge(Text *text, const Names *names, const char *key, Name *list) {
    Slice rest = names_slice(names, *list), item;
    if (rest.length <= LONGEST_LIST)
        return;
    size_t count = 0;
    text_printf(text, " %s=", key);
    for (; slice_take_field(&rest, ',', &item); count++)
        if (count < LISTED_PLACES)
            text_printf(text, "%s%.*s", count ? "," : "", SLICE_ARG(item));
    if (count > LISTED_PLACES)
        text_printf(text, ",(%zu more)", count - LISTED_PLACES);
    *list = NO_NAME;
}

void describe_request(Text *text, const Names *names, const Request *whole) {
    Request request = *whole;
    /* A wait's reasons tell these where they matter. */
    request.account = request.limits = NO_NAME;
    request.time_limit_s = request.queue_priority = request.other_rank = request.unasked_gpus = 0;
    request.mem_unreserved = request.unranked = false;
    Text lists = {0};
    abridge(&lists, names, "only", &request.only);
    abridge(&lists, names, "prefer_gpus", &request.prefer_gpus);
    abridge(&lists, names, "prefer_nodes", &request.prefer_nodes);
    abridge(&lists, names, "ranks", &request.ranks);
    abridge(&lists, names, "may_preempt", &request.may_preempt);
    if (request.gpus == 1)
        text_add_string(text, " gpus=1");
    event_write_keys(text, names, &(Event){.kind = EVENT_SUBMIT, .request = &request}, 0);
    text_add_string(text, text_string(&lists));
    vec_free(&lists);
}

static const char *verb_of(const Event *event) {
    static const char *const verbs[EVENT_KIND_COUNT] = {[EVENT_GAP] =
                                                            "records are missing before this",
                                                        [EVENT_STOP] = "told to stop",
                                                        [EVENT_PREEMPT] = "preempted",
                                                        [EVENT_REQUEUE] = "requeued",
                                                        [EVENT_END] = "ended",
                                                        [EVENT_SUSPEND] = "suspended",
                                                        [EVENT_RESUME] = "resumed",
                                                        [EVENT_LEAVE] = "gave back",
                                                        [EVENT_BOOK] = "was booked",
                                                        [EVENT_WITHHOLD] = "was not on offer",
                                                        [EVENT_NOTE] = "note"};
    if (event->kind == EVENT_HEALTH)
        return event->flags & EVENT_HEALTHY ? "became healthy" : "became unhealthy";
    if (event->kind == EVENT_RESTART)
        return event_detail(event)->node ? "restarted" : "the scheduler restarted";
    if (event_is_preemption(event))
        return verbs[EVENT_PREEMPT];
    return verbs[event->kind] ? verbs[event->kind] : event_kind_name(event->kind);
}

void describe_event(Text *text, const Names *names, const Event *event, Name subject) {
    const Detail *detail = event_detail(event);
    if (event->kind == EVENT_SUBMIT) {
        text_add_string(text, "submitted:");
        describe_request(text, names, event->request);
        return;
    }
    if (event->job && event->job != subject)
        text_printf(text, "%s%s ", JOB_ARG(names, event->job));
    else if (!event->job && (event->gpu || detail->node))
        text_printf(text, "%s ", names_text(names, event->gpu ? event->gpu : detail->node));
    text_add_string(text, verb_of(event));
    if (event->kind == EVENT_LEAVE)
        text_printf(text, " %s%s%s", names_text(names, event->gpu),
                    event->gpu && detail->nodes ? "," : "", names_text(names, detail->nodes));
    if (event->kind == EVENT_BOOK)
        text_printf(text, " on %s", names_text(names, event->gpu ? event->gpu : detail->node));
    if (event->by)
        text_printf(text, " for %s%s", JOB_ARG(names, event->by));
    if (event->status)
        text_printf(text, " (%s)", names_text(names, event->status));
    if (detail->text || detail->cause)
        text_printf(text, ": %s", names_text(names, detail->text ? detail->text : detail->cause));
    if (event_bound(event))
        text_add_string(text, " (the time is not exact)");
}
