/* Random histories, as wrong as logs can be: snapshots and the case file's encoding lose nothing.
 */
#include "analysis/debug/cursor.h"
#include "case/store/event_codec.h"
#include "reports/state/report.h"

#include <setjmp.h>

#include <cmocka.h>

enum { HISTORIES = 40, EVENTS = 300, SPACING = 16 };

static uint64_t random_state;

static uint32_t below(uint32_t limit) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(random_state >> 33) % limit;
}

static Name some_gpu(Names *names) {
    if (below(4) == 0)
        return names_printf(names, "n%u/%u,n0/%u", below(3), below(3), below(3));
    return below(6) ? names_printf(names, "n%u/%u", below(3), below(3))
                    : names_printf(names, "loose-%u", below(2));
}

/* Ids drift upwards, so that jobs are left behind, and now and then an old one comes back. */
static Name some_job(Names *names, uint32_t line) {
    return names_printf(names, "job-%u", below(12) ? line / 20 + below(4) : below(line / 20 + 1));
}

static const Request *some_request(History *history) {
    if (below(8) == 0)
        return &REQUEST_UNKNOWN;
    Request request = {.priority = below(5) ? below(4) / 3.0 : NAN,
                       .gpus = (int32_t)below(4) - 1,
                       .shares = below(5) ? 0 : 2,
                       .mem_mb = (int32_t)below(3) * 100,
                       .cpus = (int32_t)below(3),
                       .host_mem_mb = (int32_t)below(3),
                       .user = names_printf(history->names, "user \"%u\"", below(3)),
                       .uncertain = below(2)};
    return arena_copy(&history->arena, &request, sizeof request);
}

static void add_detail(History *history, Event *event) {
    Names *names = history->names;
    Detail *detail = event_new_detail(event, &history->arena);
    bool on_node = event->kind == EVENT_NODE || (event->kind != EVENT_GPU && below(2));
    detail->node = on_node ? names_printf(names, "n%u", below(4)) : NO_NAME;
    detail->nodes =
        below(2) ? names_printf(names, below(2) ? "n%u" : "n%u:2,n3", below(3)) : NO_NAME;
    detail->type = names_printf(names, "T%u", below(2));
    detail->count = (int32_t)below(5);
    detail->shares = below(4) ? 0 : 3;
    detail->value = below(2) ? NAN : below(8) ? below(1000) / 7.0 : -INFINITY;
    if (below(2))
        detail_cite(detail, (Ref){2, below(1000)});
}

static Event some_event(History *history, uint32_t line, Time time) {
    static const EventKind common[] = {EVENT_SUBMIT, EVENT_ASSIGN, EVENT_ASSIGN,
                                       EVENT_LEASE,  EVENT_END,    EVENT_RELEASE};
    Names *names = history->names;
    EventKind kind = below(2) ? common[below(COUNT_OF(common))] : below(EVENT_KIND_COUNT);
    Event event = {.time = time,
                   .kind = (uint8_t)kind,
                   .ref = {1, line},
                   .job = kind > EVENT_HEALTH ? some_job(names, line) : NO_NAME,
                   .gpu = below(5) ? some_gpu(names) : NO_NAME,
                   .by = below(4) ? NO_NAME : some_job(names, line),
                   .run = below(3) ? 0 : below(3),
                   .late = below(4)   ? 0
                           : below(2) ? 999
                                      : UNKNOWN_SLACK,
                   .flags = (uint8_t)(below(2) ? below(128) : 0)};
    if (kind_has_expiry(kind))
        event.expires = below(4) ? time + below(20) * SECOND : FOREVER;
    if (kind == EVENT_SUBMIT)
        event.request = some_request(history);
    if (kind == EVENT_NODE || kind == EVENT_WITHHOLD || below(3) == 0)
        add_detail(history, &event);
    return event;
}

static History some_history(Names *names, uint64_t seed) {
    random_state = seed;
    History history = {names};
    Time time = 1772359200000;
    for (uint32_t line = 1; line <= EVENTS; line++)
        vec_push(&history.events, some_event(&history, line, time += below(3) * SECOND));
    return history;
}

/* All that `state` shows, and what the checks and the allocator go by. */
static Text describe(const Cluster *cluster) {
    JsonWriter json = {0};
    jw_object(&json, NULL);
    state_json(&(StateReport){cluster}, &json);
    Text *text = &json.text;
    VEC_EACH (gpu, &cluster->gpus)
        text_printf(text, " %ld %u %ld %ld %u %g", gpu->free_since, gpu->freed_ref.line,
                    gpu->shares_taken, gpu->mem_taken_mb, gpu->health ? gpu->health->ref.line : 0,
                    cluster->holders.bounds.items[gpu - cluster->gpus.items].priority);
    VEC_EACH (gpu, &cluster->gpus)
        VEC_EACH (lease, &gpu->other_leases)
            text_printf(text, " %u %ld %ld", lease->job, lease->expires, lease->job_stopped_at);
    VEC_EACH (node, &cluster->nodes)
        text_printf(text, " %ld %ld %ld", node->free_since, node->cpus_taken, node->unnamed_min);
    for (const Run *run = cluster->live_runs; run; run = run->next_live)
        text_printf(text, " %u %u %d %d %d", run->serial, run->number, run->gpus, run->asked_gpus,
                    run->by_preemption);
    text_printf(text, " %lu %lu %g %u", cluster->totals.jobs, cluster->totals.finished,
                cluster->totals.gpu_time_lost, cluster->restart ? cluster->restart->ref.line : 0);
    text_string(text);
    return json.text;
}

static void assert_state(const Cluster *cluster, const Text *expected) {
    Text actual = describe(cluster);
    assert_string_equal(actual.items, expected->items);
    vec_free(&actual);
}

static void back_equals_forward(void **state) {
    for (uint64_t seed = 1; seed <= HISTORIES; seed++) {
        Names names = {0};
        History history = some_history(&names, seed);
        Text forward[EVENTS + 1];
        Cluster *plain = cluster_create(&names);
        for (size_t position = 0; position <= EVENTS; position++) {
            if (position)
                cluster_apply(plain, &history.events.items[position - 1]);
            forward[position] = describe(plain);
        }
        Cursor cursor;
        cursor_open(&cursor, &history, SPACING);
        assert_true(cursor.snapshots.taken.count > 10);
        for (size_t position = EVENTS + 1; position--;) {
            cursor_move(&cursor, position);
            assert_state(cursor.cluster, &forward[position]);
        }
        cursor_move(&cursor, EVENTS / 3);
        for (size_t position = EVENTS / 3; position <= EVENTS; position++) {
            cursor_move(&cursor, position);
            assert_state(cursor.cluster, &forward[position]);
        }
        for (size_t position = 0; position <= EVENTS; position++)
            vec_free(&forward[position]);
        cursor_close(&cursor);
        cluster_destroy(plain);
        history_free(&history);
        names_free(&names);
    }
}

static Name same_name(void *names, int64_t stored) {
    return (uint64_t)stored <= ((Names *)names)->count ? (Name)stored : NO_NAME;
}

static void assert_same_event(Names *names, const Event *a, const Event *b) {
    Text left = {0}, right = {0};
    event_write_text(&left, names, a);
    event_write_text(&right, names, b);
    assert_string_equal(text_string(&left), text_string(&right));
    /* With the fields that the native log leaves out for this kind. */
    assert_memory_equal(&a->job, &b->job, offsetof(Event, flags) + 1 - offsetof(Event, job));
    assert_int_equal(!a->detail, !b->detail);
    assert_memory_equal(event_detail(a), event_detail(b), offsetof(Detail, mem_mb));
    assert_memory_equal(event_detail(a)->also, event_detail(b)->also, sizeof a->detail->also);
    vec_free(&left);
    vec_free(&right);
}

static void events_and_snapshots_survive_encoding(void **state) {
    Names names = {0};
    History history = some_history(&names, 7);
    EventEncoder encoder = event_encoder();
    EventDecoder decoder = {&history.arena, 2, same_name, &names};
    Text text = {0};
    Events decoded = {0};
    events_encode(&encoder, history.events.items, EVENTS, 1772359300000, &text);
    assert_true(events_decode(&decoder, text_slice(&text), 1772359300000, &decoded));
    assert_int_equal(decoded.count, EVENTS);
    for (size_t i = 0; i < EVENTS; i++)
        assert_same_event(&names, &history.events.items[i], &decoded.items[i]);
    Cursor cursor;
    cursor_open(&cursor, &history, SPACING);
    VEC_EACH (snapshot, &cursor.snapshots.taken) {
        Snapshot copy = {snapshot->position, snapshot->time};
        text.count = 0;
        snapshot_encode(&encoder, snapshot, &text);
        assert_true(snapshot_decode(&decoder, text_slice(&text), &copy));
        Cluster *restored = cluster_create(&names);
        assert_true(snapshot_restore(&copy, restored));
        cursor_move(&cursor, snapshot->position);
        Text expected = describe(cursor.cluster);
        assert_state(restored, &expected);
        vec_free(&expected);
        cluster_destroy(restored);
        snapshot_free(&copy);
    }
    cursor_close(&cursor);
    vec_free(&text);
    vec_free(&decoded);
    history_free(&history);
    names_free(&names);
}

/* Checksums catch accidents; this is for what gets past them. The sanitizers judge the rest. */
static void a_changed_snapshot_is_refused_or_harmless(void **state) {
    Names names = {0};
    History history = some_history(&names, 11);
    Cursor cursor;
    cursor_open(&cursor, &history, SPACING);
    const Snapshot *snapshot = snapshots_before(&cursor.snapshots, EVENTS);
    EventEncoder encoder = event_encoder();
    EventDecoder decoder = {&history.arena, 2, same_name, &names};
    Text text = {0};
    snapshot_encode(&encoder, snapshot, &text);
    size_t refused = 0;
    for (size_t at = 0; at < text.count; at++) {
        char was = text.items[at];
        text.items[at] = "0123456789,]"[below(12)];
        Snapshot copy = {snapshot->position, snapshot->time};
        Cluster *restored = cluster_create(&names);
        refused += !snapshot_decode(&decoder, text_slice(&text), &copy) ||
                   !snapshot_restore(&copy, restored);
        cluster_destroy(restored);
        snapshot_free(&copy);
        text.items[at] = was;
    }
    assert_true(refused > text.count / 4);
    cursor_close(&cursor);
    vec_free(&text);
    history_free(&history);
    names_free(&names);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(back_equals_forward),
                                       cmocka_unit_test(events_and_snapshots_survive_encoding),
                                       cmocka_unit_test(a_changed_snapshot_is_refused_or_harmless)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
