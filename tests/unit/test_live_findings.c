/* What an observer of the checker hears, and when. */
#include "core/checks/checker.h"
#include "tests/support/scene.h"

#define DAY_START ((Time)1772359200000) /* 2026-03-01T10:00:00Z */
#define AT(clock) "2026-03-01T10:" clock "Z "

typedef struct Heard {
    Finding *finding; /* as last announced */
    bool closed, withdrawn;
} Heard;

typedef struct Observer {
    Scene scene;
    CheckOptions options;
    Checker *checker;
    size_t next_event;
    VEC(Heard) heard;
    Text changes; /* since they were last expected */
    size_t counts[FINDING_WITHDRAWN + 1];
} Observer;

static Heard *heard_of(Observer *observer, uint64_t key) {
    VEC_EACH (heard, &observer->heard)
        if (heard->finding->key == key)
            return heard;
    return NULL;
}

/* Fails the test on any change that the contract rules out. */
static void hear(void *context, FindingChange change, const Finding *finding) {
    static const char *const verbs[] = {"opened", "changed", "closed", "withdrawn"};
    Observer *observer = context;
    Heard *heard = heard_of(observer, finding->key);
    if (change == FINDING_OPENED) {
        assert_null(heard);
        heard = vec_add(&observer->heard);
    } else {
        assert_non_null(heard);
        assert_false(heard->withdrawn);
        assert_false(change == FINDING_CLOSED && heard->closed);
        assert_false(change == FINDING_CHANGED && findings_equal(heard->finding, finding));
    }
    free(heard->finding);
    heard->finding = finding_clone(finding);
    heard->closed |= change == FINDING_CLOSED;
    heard->withdrawn = change == FINDING_WITHDRAWN;
    observer->counts[change]++;
    text_printf(&observer->changes, "%s %s %s;", verbs[change], check_name(finding->check),
                finding->proven ? "proven" : "suspected");
}

static void observe_with_limit(Observer *observer, Duration start_within, const char *log) {
    *observer = (Observer){.options = check_defaults()};
    observer->options.policy.start_within = start_within;
    scene_load(&observer->scene, slice_of(log));
    observer->checker = checker_create(&observer->scene.names, &observer->options);
    checker_observe(observer->checker, (FindingObserver){hear, observer});
}

static void observe(Observer *observer, const char *log) {
    observe_with_limit(observer, 0, log);
}

static void expect_changes(Observer *observer, const char *changes) {
    assert_string_equal(text_string(&observer->changes), changes);
    observer->changes.count = 0;
}

static void feed(Observer *observer, size_t count, const char *changes) {
    const Events *events = &observer->scene.history.events;
    assert_true(observer->next_event + count <= events->count);
    while (count--)
        checker_event(observer->checker, &events->items[observer->next_event++]);
    expect_changes(observer, changes);
}

static void advance(Observer *observer, Duration offset, const char *changes) {
    checker_advance(observer->checker, DAY_START + offset);
    expect_changes(observer, changes);
}

/* The observer must be left with the result, which must be that of a run without an observer. */
static void finish(Observer *observer, const char *changes) {
    CheckResult live, batch;
    checker_finish(observer->checker, &observer->scene.history, &live);
    check_history(&observer->scene.history, &observer->options, &batch);
    if (changes)
        expect_changes(observer, changes);
    assert_int_equal(live.findings.count, batch.findings.count);
    assert_int_equal(observer->counts[FINDING_OPENED] - observer->counts[FINDING_WITHDRAWN],
                     live.findings.count);
    for (size_t i = 0; i < live.findings.count; i++) {
        const Heard *heard = heard_of(observer, live.findings.items[i].key);
        assert_true(findings_equal(&live.findings.items[i], &batch.findings.items[i]));
        assert_non_null(heard);
        assert_true(heard->closed && !heard->withdrawn);
        assert_true(findings_equal(heard->finding, &live.findings.items[i]));
    }
    check_result_free(&live);
    check_result_free(&batch);
    VEC_EACH (heard, &observer->heard)
        free(heard->finding);
    vec_free(&observer->heard);
    vec_free(&observer->changes);
    scene_free(&observer->scene);
}

/* clang-format off */
static void a_clash_opens_at_the_start_and_is_proven_by_an_end(void **state) {
    Observer observer;
    observe(&observer, AT("00:00") "assign job=a gpu=g late_ms=999\n"
                       AT("01:00") "assign job=b gpu=g late_ms=999\n"
                       AT("02:00") "end job=a late_ms=999\n"
                       AT("03:00") "end job=b late_ms=999\n");
    feed(&observer, 2, "opened double-allocation suspected;");
    assert_int_equal(observer.heard.items[0].finding->end, NO_TIME);
    feed(&observer, 1, "changed double-allocation proven;");
    assert_int_equal(observer.heard.items[0].finding->end, DAY_START + 2 * MINUTE);
    feed(&observer, 1, "");
    advance(&observer, 3 * MINUTE + 1, "closed double-allocation proven;");
    finish(&observer, "");
}

static void an_end_that_clears_the_overlap_withdraws_it(void **state) {
    Observer observer;
    observe(&observer, AT("00:00") "assign job=a gpu=g late_ms=999\n"
                       AT("01:00") "assign job=b gpu=g late_ms=999\n"
                       AT("01:01.500") "end job=a early_ms=2000\n");
    feed(&observer, 2, "opened double-allocation suspected;");
    feed(&observer, 1, "withdrawn double-allocation suspected;");
    finish(&observer, "");
}

static void a_starved_job_opens_when_its_time_runs_out(void **state) {
    Observer observer;
    observe_with_limit(&observer, 30 * SECOND,
                       AT("00:00") "gpu gpu=g\n"
                       AT("00:00") "submit job=a\n"
                       AT("00:00") "assign job=a gpu=g\n"
                       AT("00:01") "submit job=b\n"
                       AT("01:00") "end job=a\n"
                       AT("05:00") "assign job=b gpu=g\n");
    feed(&observer, 5, "");
    advance(&observer, 90 * SECOND, "");
    advance(&observer, 90 * SECOND + 1, "opened starved-job proven;");
    feed(&observer, 1, "changed starved-job proven;");
    finish(&observer, "closed starved-job proven;");
}

static void lease_faults_open_when_the_grace_time_runs_out(void **state) {
    Observer observer;
    observe(&observer, AT("00:00") "assign job=a gpu=g\n"
                       AT("00:00") "lease job=a gpu=g expires=2026-03-01T10:01:00Z\n"
                       AT("00:00") "assign job=b gpu=h\n"
                       AT("00:00") "assign job=c gpu=i\n"
                       AT("00:00") "lease job=c gpu=i\n"
                       AT("02:00") "end job=c\n"
                       AT("03:00") "release job=c gpu=i\n");
    feed(&observer, 5, "");
    advance(&observer, 5 * SECOND, "");
    advance(&observer, 5 * SECOND + 1, "opened missing-lease proven;");
    advance(&observer, 65 * SECOND, "");
    advance(&observer, 65 * SECOND + 1, "opened expired-lease proven;");
    feed(&observer, 1, "");
    advance(&observer, 125 * SECOND, "");
    advance(&observer, 125 * SECOND + 1, "opened leaked-lease proven;");
    feed(&observer, 1, "changed leaked-lease proven;");
    advance(&observer, 4 * MINUTE, "closed leaked-lease proven;");
    finish(&observer, "closed missing-lease proven;closed expired-lease proven;");
}

static void a_grace_time_that_the_log_cuts_short_is_withdrawn(void **state) {
    Observer observer;
    observe(&observer, AT("00:00") "lease job=z gpu=h\n"
                       AT("00:00") "assign job=a gpu=g\n");
    feed(&observer, 2, "");
    advance(&observer, MINUTE, "opened missing-lease proven;");
    finish(&observer, "withdrawn missing-lease proven;");
}

static void notes_apply_as_soon_as_they_are_known(void **state) {
    Observer observer;
    observe(&observer, AT("00:00") "assign job=a gpu=g\n"
                       AT("00:30") "note job=a check=double-allocation cause=known-before\n"
                       AT("01:00") "assign job=b gpu=g\n"
                       AT("01:30") "note job=b check=double-allocation doubt=true\n");
    feed(&observer, 3, "opened double-allocation proven;");
    assert_string_equal(names_text(&observer.scene.names, observer.heard.items[0].finding->cause),
                        "known-before");
    feed(&observer, 1, "changed double-allocation suspected;");
    finish(&observer, "closed double-allocation suspected;");
}

static void a_twin_takes_the_key_of_one_that_was_innocent(void **state) {
    Observer observer;
    observe(&observer, AT("00:00") "assign job=a gpu=g\n"
                       AT("01:00.100") "assign job=b gpu=g late_ms=200\n"
                       AT("01:00.200") "end job=a\n"
                       AT("01:00.300") "requeue job=b\n"
                       AT("01:00.400") "assign job=c gpu=g\n"
                       AT("01:00.500") "assign job=b gpu=g\n");
    feed(&observer, 2, "opened double-allocation suspected;");
    feed(&observer, 3, "changed double-allocation suspected;");
    feed(&observer, 1, "changed double-allocation proven;");
    assert_int_equal(observer.heard.items[0].finding->parties[0].run, 2);
    finish(&observer, "closed double-allocation proven;");
}

static void unaccounted_use_opens_when_it_is_confirmed(void **state) {
    Observer observer;
    observe(&observer, AT("00:00") "gpu gpu=n/0,n/1\n"
                       AT("00:00") "submit job=a\n"
                       AT("00:00") "assign job=a gpu=n/1\n"
                       AT("01:00") "device gpu=n/0 mem_mb=900\n"
                       AT("03:00") "device gpu=n/0 mem_mb=900\n"
                       AT("04:00") "device gpu=n/0 mem_mb=900\n"
                       AT("04:10") "submit job=b\n"
                       AT("05:00") "device gpu=n/0 mem_mb=0\n");
    feed(&observer, 6, "");
    feed(&observer, 1, "opened ledger-mismatch proven;");
    feed(&observer, 1, "changed ledger-mismatch proven;");
    advance(&observer, 6 * MINUTE, "closed ledger-mismatch proven;");
    finish(&observer, "");
}

static void an_inversion_opens_before_the_preemptor_starts(void **state) {
    Observer observer;
    observe(&observer, AT("00:00") "submit job=a priority=5\n"
                       AT("00:00") "assign job=a gpu=g\n"
                       AT("01:00") "submit job=b priority=1\n"
                       AT("01:00") "preempt job=a by=b\n"
                       AT("02:00") "assign job=b gpu=g\n");
    feed(&observer, 4, "opened priority-inversion proven;");
    feed(&observer, 1, "changed priority-inversion proven;");
    finish(&observer, "closed priority-inversion proven;");
}
/* clang-format on */

static void add_random_event(Text *log, uint64_t *random, Time time) {
    static const char *const bounds[] = {"late_ms=999",     "early_ms=8000", "early_ms=unknown",
                                         "late_ms=unknown", "doubt=true",    "other_clock=true"};
    int job = random_below(random, 4), gpu = random_below(random, 3),
        kind = random_below(random, 100), number = random_below(random, 4);
    text_printf(log, "%s ", time_iso(time).text);
    if (kind < 10)
        text_printf(log, "submit job=j%d priority=%d prefer_gpus=n/%d shares=%d", job, number, gpu,
                    job == 3);
    else if (kind < 32)
        text_printf(log, "assign job=j%d gpu=n/%d run=%d", job, gpu, number == 1);
    else if (kind < 50)
        text_printf(log, "lease job=j%d gpu=n/%d expires=%s", job, gpu,
                    time_iso(time / MINUTE * MINUTE + number * 20 * SECOND).text);
    else if (kind < 58)
        text_printf(log, "release job=j%d gpu=n/%d", job, gpu);
    else if (kind < 76)
        text_printf(log, "%s job=j%d", number ? "end" : "requeue", job);
    else if (kind < 82)
        text_printf(log, "preempt job=j%d by=j%d", job, number);
    else if (kind < 93)
        text_printf(log, "device gpu=n/%d mem_mb=%d%s", 2 + gpu, number * 500,
                    job ? "" : " status=unallocated");
    else if (kind < 96)
        text_printf(log, "usage job=j%d value=0.%d reference=0.1", job, number);
    else if (kind < 99)
        text_printf(log, "note job=j%d check=all cause=c%d text=t%d", job, number, gpu);
    else
        text_add_string(log, "gap");
    size_t bound = (size_t)random_below(random, 4 * COUNT_OF(bounds));
    text_printf(log, " %s\n", bound < COUNT_OF(bounds) ? bounds[bound] : "");
}

/* Few jobs, few GPUs and many events within one second make twins common. */
static void announced_findings_end_as_the_result(void **state) {
    static const Duration steps[] = {0, 0, 100, 300, 2 * SECOND, 7 * SECOND, 40 * SECOND};
    size_t before_finish[FINDING_WITHDRAWN + 1] = {0};
    for (uint64_t seed = 1; seed <= 1500; seed++) {
        uint64_t random = seed;
        Time time = DAY_START;
        Text log = {0};
        for (int i = 0; i < 120; i++)
            add_random_event(&log, &random, time += steps[random_below(&random, COUNT_OF(steps))]);
        Observer observer;
        observe_with_limit(&observer, 10 * SECOND, text_string(&log));
        VEC_EACH (event, &observer.scene.history.events) {
            if (seed % 2)
                checker_advance(observer.checker, event->time);
            checker_event(observer.checker, event);
        }
        for (size_t change = 0; change < COUNT_OF(before_finish); change++)
            before_finish[change] += observer.counts[change];
        finish(&observer, NULL);
        vec_free(&log);
    }
    for (size_t change = 0; change < COUNT_OF(before_finish); change++)
        assert_true(before_finish[change] > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clash_opens_at_the_start_and_is_proven_by_an_end),
        cmocka_unit_test(an_end_that_clears_the_overlap_withdraws_it),
        cmocka_unit_test(a_starved_job_opens_when_its_time_runs_out),
        cmocka_unit_test(lease_faults_open_when_the_grace_time_runs_out),
        cmocka_unit_test(a_grace_time_that_the_log_cuts_short_is_withdrawn),
        cmocka_unit_test(notes_apply_as_soon_as_they_are_known),
        cmocka_unit_test(a_twin_takes_the_key_of_one_that_was_innocent),
        cmocka_unit_test(unaccounted_use_opens_when_it_is_confirmed),
        cmocka_unit_test(an_inversion_opens_before_the_preemptor_starts),
        cmocka_unit_test(announced_findings_end_as_the_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
