/* The checker's cluster gives back the records of jobs that are over, and still knows of them. */
#include "core/checks/check.h"
#include "tests/support/scene.h"

enum { JOBS = 5000, AT_ONCE = 4 };

static Checker *play(Scene *scene, const char *log) {
    scene_load(scene, slice_of(log));
    CheckOptions options = check_defaults();
    Checker *checker = checker_create(&scene->names, &options);
    history_play(&scene->history, checker_sink(checker));
    return checker;
}

/* Each job changes its request twice, once while it runs. */
static Text many_jobs(void) {
    Text log = {0};
    for (int job = 0; job < JOBS + AT_ONCE; job++) {
        TimeText time = time_iso(1772359200000 + job * SECOND);
        if (job >= AT_ONCE)
            text_printf(&log, "%s end job=%d\n", time.text, job - AT_ONCE);
        if (job >= JOBS)
            continue;
        text_printf(&log, "%s submit job=%d\n", time.text, job);
        text_printf(&log, "%s submit job=%d priority=1\n", time.text, job);
        text_printf(&log, "%s assign job=%d gpu=g%d\n", time.text, job, job % AT_ONCE);
        text_printf(&log, "%s submit job=%d priority=2\n", time.text, job);
    }
    return log;
}

static void records_follow_the_live_jobs(void **state) {
    Scene scene;
    Text log = many_jobs();
    Checker *checker = play(&scene, text_string(&log));
    const Cluster *cluster = checker->cluster;
    assert_int_equal(cluster->totals.jobs, JOBS);
    assert_int_equal(cluster->totals.finished, JOBS);
    assert_int_equal(cluster->jobs.count, AT_ONCE);
    assert_int_equal(cluster->spare_jobs.count, AT_ONCE);
    assert_int_equal(cluster->request_copies, AT_ONCE + 1);
    assert_int_equal(cluster->spare_requests.count, AT_ONCE + 1);
    checker_destroy(checker);

    Cluster *keeping = cluster_create(&scene.names);
    history_play(&scene.history, cluster_sink(keeping));
    assert_int_equal(keeping->jobs.count, JOBS);
    cluster_destroy(keeping);
    scene_free(&scene);
    vec_free(&log);
}

#define FIRST_LIFE                                                                                 \
    "2026-03-01T10:00:00Z submit job=a\n"                                                          \
    "2026-03-01T10:00:00Z assign job=a gpu=g\n"                                                    \
    "2026-03-01T10:00:01Z end job=a\n"                                                             \
    "2026-03-01T10:00:02Z submit job=b\n"

static void an_id_that_is_used_again_goes_on_counting_runs(void **state) {
    Scene scene;
    Checker *checker = play(&scene, FIRST_LIFE "2026-03-01T10:00:03Z end job=a\n"
                                               "2026-03-01T10:00:04Z submit job=a\n"
                                               "2026-03-01T10:00:04Z assign job=a gpu=g\n");
    const Cluster *cluster = checker->cluster;
    assert_int_equal(cluster_run(cluster, names_add_string(&scene.names, "a"), 0)->number, 2);
    assert_int_equal(cluster->totals.jobs, 2);
    assert_int_equal(cluster->totals.finished, 1);
    assert_false(cluster->incomplete);
    checker_destroy(checker);
    scene_free(&scene);
}

static void a_lease_for_a_retired_job_leaks_from_its_end(void **state) {
    Scene scene;
    Checker *checker = play(&scene, FIRST_LIFE "2026-03-01T10:01:00Z lease job=a gpu=g\n"
                                               "2026-03-01T10:02:00Z release job=a gpu=g\n");
    assert_null(cluster_job(checker->cluster, names_add_string(&scene.names, "a")));
    CheckResult result;
    checker_finish(checker, &scene.history, &result);
    assert_int_equal(result.findings.count, 1);
    const Finding *leak = result.findings.items;
    assert_int_equal(leak->check, CHECK_LEAKED_LEASE);
    assert_string_equal(time_iso(leak->start).text, "2026-03-01T10:00:01.000Z");
    assert_int_equal(leak->parties[0].run, 1);
    assert_int_equal(leak->evidence[1].line, 3);
    check_result_free(&result);
    scene_free(&scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_follow_the_live_jobs),
        cmocka_unit_test(an_id_that_is_used_again_goes_on_counting_runs),
        cmocka_unit_test(a_lease_for_a_retired_job_leaks_from_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
