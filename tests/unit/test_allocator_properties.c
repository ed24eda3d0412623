/* Random workloads go through the allocator, and the checks must find no fault. Each failure names
 * its seed. */
#include "replay/engine/replay.h"
#include "tests/support/scene.h"

enum { WORKLOADS = 3000, FAULTY_WORKLOADS = 150, JOBS = 30 };

typedef struct Generator {
    uint64_t state;
    Text log;
    int nodes, gpus_a_node;
    bool rich; /* uses more than single whole GPUs */
} Generator;

static int below(Generator *generator, int limit) {
    return random_below(&generator->state, limit);
}

static Text *line(Generator *generator, int seconds) {
    text_printf(&generator->log, "\n%s ", time_iso(1772359200000 + seconds * SECOND).text);
    return &generator->log;
}

/* Node 0 can hold any one-node request, and every node any part of a wider one. */
static void add_inventory(Generator *generator) {
    for (int node = 0; node < generator->nodes; node++) {
        text_printf(line(generator, 0), "node node=n%d cpus=8 mem_mb=64", node);
        for (int gpu = 0; gpu < generator->gpus_a_node; gpu++) {
            bool small = node > 0 && below(generator, 2);
            text_printf(line(generator, 0), "gpu gpu=n%d/%d type=%s mem_mb=%d shares=4", node, gpu,
                        node > 0 && below(generator, 2) ? "B" : "A", small ? 16 : 80);
        }
    }
    for (int failures = below(generator, 4); failures > 0; failures--) {
        int node = below(generator, generator->nodes),
            gpu = below(generator, generator->gpus_a_node), from = below(generator, 2000);
        text_printf(line(generator, from), "health gpu=n%d/%d healthy=false", node, gpu);
        text_printf(line(generator, from + 1 + below(generator, 900)),
                    "health gpu=n%d/%d healthy=true", node, gpu);
    }
}

static void add_constraints(Generator *generator, Text *log) {
    int form = generator->rich ? below(generator, 10) : 9;
    if (form == 0) {
        text_printf(log, " node_count=2 gpus=%d", 1 + below(generator, 2 * generator->gpus_a_node));
    } else {
        if (form <= 3)
            text_printf(log, " gpus=%d", below(generator, generator->gpus_a_node + 1));
        if (form == 3 || form == 4)
            text_printf(log, " shares=%d", 1 + below(generator, 4));
        text_add_string(log, below(generator, 3) ? "" : " types=A");
        text_add_string(log, below(generator, 3) ? "" : " mem_mb=40");
        text_add_string(log, below(generator, 8) ? "" : " only=n0,n1/0");
    }
    if (generator->rich && below(generator, 3) == 0) {
        text_printf(log, " cpus=%d", 1 + below(generator, 6));
        text_printf(log, " host_mem_mb=%d", 8 * (1 + below(generator, 6)));
    }
    if (generator->rich && below(generator, 4) == 0)
        text_add_string(log,
                        below(generator, 2) ? " class=low may_preempt=low" : " unpreemptable=true");
}

static void add_job(Generator *generator, int job, int arrives) {
    Text *log = line(generator, arrives);
    text_printf(log, "submit job=j%d priority=%d", job, below(generator, 5));
    add_constraints(generator, log);
    int wish = below(generator, 6), node = below(generator, generator->nodes);
    if (wish <= 1)
        text_printf(log, " prefer_gpus=n%d/%d,n0/1", node,
                    below(generator, generator->gpus_a_node));
    if (wish == 1 || wish == 2)
        text_add_string(log, " prefer_types=B");
    if (wish == 3)
        text_printf(log, " ranks=n%d:9,n0:2,n1:1,n2:1,n3:0", node);
    text_printf(line(generator, arrives), "assign job=j%d gpu=n0/0", job);
    text_printf(line(generator, arrives + 10 * (1 + below(generator, 200))), "end job=j%d", job);
}

static Text generate(uint64_t seed, bool rich) {
    Generator generator = {.state = seed * 0x9e3779b97f4a7c15U + 1, .rich = rich};
    generator.nodes = 2 + below(&generator, 3);
    generator.gpus_a_node = 2 + below(&generator, 3);
    add_inventory(&generator);
    for (int job = 0, arrives = 0; job < JOBS; job++)
        add_job(&generator, job, arrives += 10 * below(&generator, 12));
    return generator.log;
}

/* Follows the replay, to see that no instant ends with a waiting job that could have started. */
typedef struct Mirror {
    Cluster *cluster;
    Chooser chooser;
    Placement placement;
    Name overlooked;
} Mirror;

static void follow(void *context, const Event *event) {
    Mirror *mirror = context;
    if (event->time != mirror->cluster->now)
        VEC_EACH (job, &mirror->cluster->jobs)
            if ((*job)->state == JOB_WAITING &&
                chooser_place(&mirror->chooser, *job, NULL, &mirror->placement))
                mirror->overlooked = (*job)->id;
    cluster_apply(mirror->cluster, event);
}

/* Returns the checks that had findings. */
static CheckSet play(uint64_t seed, bool rich, const Policy *policy, DefectSet defects,
                     uint64_t *preemptions) {
    Text log = generate(seed, rich);
    Scene scene;
    scene_load(&scene, text_slice(&log));
    Workload workload;
    workload_extract(&workload, &scene.history);
    Mirror mirror = {cluster_create(&scene.names)};
    chooser_init(&mirror.chooser, mirror.cluster, policy, &CORRECT_STEPS);
    ReplayOptions options = {.checker = {*policy, ALL_CHECKS}, .defects = defects};
    if (!defects && seed % 8 < 2)
        options.tap = (EventSink){follow, &mirror};
    Replay replay;
    Error error;
    assert_true(replay_run(&replay, &workload, &options, &error));
    CheckSet found = 0;
    VEC_EACH (finding, &replay.checked.findings) {
        found |= CHECK_BIT(finding->check);
        if (!defects)
            fail_msg("seed %d: %s at %s: %s", (int)seed, check_name(finding->check),
                     time_iso(finding->start).text, finding->message);
    }
    if (!defects &&
        (replay.finished != JOBS || replay.verdict != VERDICT_CLEAN || mirror.overlooked))
        fail_msg("seed %d: %d finished; overlooked: '%s'", (int)seed, (int)replay.finished,
                 names_text(&scene.names, mirror.overlooked));
    *preemptions += replay.checked.totals.preemptions;
    chooser_free(&mirror.chooser);
    placement_free(&mirror.placement);
    cluster_destroy(mirror.cluster);
    replay_free(&replay);
    workload_free(&workload);
    scene_free(&scene);
    vec_free(&log);
    return found;
}

static void correct_allocator_has_no_finding_and_loses_no_job(void **state) {
    uint64_t preemptions = 0;
    for (uint64_t seed = 0; seed < WORKLOADS; seed++)
        play(seed, seed % 2, &POLICY_DEFAULT, 0, &preemptions);
    assert_true(preemptions > WORKLOADS); /* or the workloads are too light to show anything */
}

static void shuffle_and_cut(Ranking *ranking, uint64_t *random) {
    for (size_t left = ranking->count; left > 1; left--) {
        RankKey *picked = &ranking->keys[random_below(random, (int)left)],
                last = ranking->keys[left - 1];
        ranking->keys[left - 1] = *picked;
        *picked = last;
    }
    ranking->count -=
        (size_t)(random_below(random, 2) * random_below(random, (int)ranking->count + 1));
}

static void correct_allocator_has_no_finding_under_any_policy(void **state) {
    uint64_t preemptions = 0, random = 1;
    for (uint64_t seed = 0; seed < WORKLOADS; seed++) {
        Policy policy = POLICY_DEFAULT;
        policy.start_within = 1;
        shuffle_and_cut(&policy.placement, &random);
        shuffle_and_cut(&policy.victims, &random);
        play(seed, seed % 3, &policy, 0, &preemptions);
    }
    assert_true(preemptions > WORKLOADS);
}

static void each_defect_is_caught(void **state) {
    static const CheckSet shown_by[DEFECT_COUNT] = {
        [DEFECT_IGNORE_PREFERENCE] =
            CHECK_BIT(CHECK_PREFERENCE_VIOLATION) | CHECK_BIT(CHECK_WRONG_VICTIM),
        [DEFECT_LEASE_NOT_WRITTEN] =
            CHECK_BIT(CHECK_MISSING_LEASE) | CHECK_BIT(CHECK_DOUBLE_ALLOCATION),
        [DEFECT_LEASE_NOT_UPDATED] = CHECK_BIT(CHECK_MISSING_LEASE) |
                                     CHECK_BIT(CHECK_LEAKED_LEASE) |
                                     CHECK_BIT(CHECK_DOUBLE_ALLOCATION),
        [DEFECT_UNRANKED_PREEMPTION] = CHECK_BIT(CHECK_WRONG_VICTIM),
        [DEFECT_MEMORY_NOT_RESERVED] = CHECK_BIT(CHECK_MEMORY_OVERCOMMIT),
    };
    for (int defect = 0; defect < DEFECT_COUNT; defect++) {
        CheckSet found = 0;
        uint64_t preemptions = 0;
        for (uint64_t seed = 0; seed < FAULTY_WORKLOADS; seed++)
            found |= play(seed, seed % 2, &POLICY_DEFAULT, DEFECT_BIT(defect), &preemptions);
        assert_int_equal(found & shown_by[defect], shown_by[defect]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(correct_allocator_has_no_finding_and_loses_no_job),
        cmocka_unit_test(correct_allocator_has_no_finding_under_any_policy),
        cmocka_unit_test(each_defect_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
