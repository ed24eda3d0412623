/* The chooser skips GPUs and nodes. It must choose what rating each of them would. */
#include "core/allocator/chooser_internal.h"
#include "tests/support/scene.h"

enum { CLUSTERS = 200, GPUS = 150, ASKERS = 12 };

#define LINE "\n2026-03-01T10:%02d:00Z "

static void add_holders(Text *log, uint64_t *state, int priorities) {
    int free_in_100 = random_below(state, 2) * random_below(state, 30);
    for (int gpu = 0; gpu < GPUS; gpu++) {
        int holders = random_below(state, 100) < free_in_100 ? 0
                      : random_below(state, 8)               ? 1
                                                             : 2 + random_below(state, 9);
        for (int holder = 0; holder < holders; holder++) {
            text_printf(log, LINE "submit job=h%d-%d priority=%d%s", 0, gpu, holder,
                        random_below(state, priorities),
                        random_below(state, 20) ? "" : " unpreemptable=true");
            text_printf(log, LINE "assign job=h%d-%d gpu=g%d", 1 + random_below(state, 9), gpu,
                        holder, gpu);
            if (random_below(state, 100) < free_in_100)
                text_printf(log, LINE "end job=h%d-%d", 20, gpu, holder);
        }
    }
}

static Text generate(uint64_t *state, int gpus_asked) {
    static const char *const wishes[] = {"",
                                         "prefer_gpus=g70,g140",
                                         "prefer_types=T1",
                                         "prefer_gpus=g3 prefer_nodes=n9",
                                         "ranks=n2:1,n30:5,g99:9",
                                         "types=T0,T2 mem_mb=30"};
    Text log = {0};
    int priorities = random_below(state, 2) ? 4 : 200; /* more than there are levels */
    for (int gpu = 0; gpu < GPUS; gpu++) {
        int type = random_below(state, 3);
        text_printf(&log, LINE "gpu gpu=g%d node=n%d type=T%d mem_mb=%d", 0, gpu, gpu / 4, type,
                    20 * random_below(state, 4));
    }
    add_holders(&log, state, priorities);
    for (int asker = 0; asker < ASKERS; asker++)
        text_printf(&log, LINE "submit job=a%d gpus=%d priority=%d %s", 30, asker, gpus_asked,
                    random_below(state, priorities + 1), wishes[asker % COUNT_OF(wishes)]);
    return log;
}

/* Some of its keys, in any order. */
static void shuffle(Ranking *ranking, uint64_t *state) {
    for (size_t i = ranking->count; i > 1; i--) {
        int other = random_below(state, (int)i);
        RankKey key = ranking->keys[other];
        ranking->keys[other] = ranking->keys[i - 1];
        ranking->keys[i - 1] = key;
    }
    ranking->count -=
        random_below(state, 2) ? 0 : (size_t)random_below(state, (int)ranking->count + 1);
}

/* `first_gpu` is NO_INDEX if there is none. */
static Score rate_each(Chooser *chooser, const Job *job, bool with_victims) {
    const Ranking *ranking = with_victims ? &chooser->policy.victims : &chooser->policy.placement;
    Placement trial = {0};
    Score best = {.first_gpu = NO_INDEX};
    chooser_consider(chooser, job);
    int32_t wanted = job->request->gpus;
    for (uint32_t i = 0; i < (wanted == 1 ? GPUS : chooser->cluster->nodes.count); i++) {
        bool fits = wanted == 1
                        ? bitset_has(&chooser->eligible, i) && chooser_rate(chooser, i, &trial)
                        : chooser_place_on_node(chooser, i, wanted, INFINITY, &trial);
        if (fits && (trial.victims.count > 0) == with_victims &&
            (best.first_gpu == NO_INDEX || score_compare(&trial.score, &best, ranking) < 0))
            best = trial.score;
    }
    placement_free(&trial);
    return best;
}

typedef struct Tally {
    int free, by_preemption, refused;
} Tally;

static void ask(Chooser *chooser, const Job *job, int seed, Tally *tally) {
    uint32_t expected = rate_each(chooser, job, false).first_gpu;
    bool is_free = expected != NO_INDEX;
    expected = is_free ? expected : rate_each(chooser, job, true).first_gpu;
    *(is_free ? &tally->free : expected != NO_INDEX ? &tally->by_preemption : &tally->refused) += 1;
    Placement placement = {0};
    uint32_t chosen =
        chooser_place(chooser, job, NULL, &placement) ? placement.score.first_gpu : NO_INDEX;
    if (chosen != expected)
        fail_msg("seed %d: %s got g%u, not g%u", seed, names_text(chooser->cluster->names, job->id),
                 chosen, expected);
    placement_free(&placement);
}

static void ask_in_many_clusters(int gpus_asked) {
    Tally tally = {0};
    for (int seed = 0; seed < CLUSTERS; seed++) {
        uint64_t state = (uint64_t)seed * 0x9e3779b97f4a7c15U + 1;
        Text log = generate(&state, gpus_asked);
        Scene scene;
        scene_load(&scene, text_slice(&log));
        Cluster *cluster = cluster_create(&scene.names);
        history_play(&scene.history, cluster_sink(cluster));
        Policy policy = POLICY_DEFAULT;
        if (seed % 3) {
            shuffle(&policy.placement, &state);
            shuffle(&policy.victims, &state);
        }
        Chooser chooser;
        chooser_init(&chooser, cluster, &policy, &CORRECT_STEPS);
        VEC_EACH (job, &cluster->jobs)
            if ((*job)->state == JOB_WAITING)
                ask(&chooser, *job, seed, &tally);
        chooser_free(&chooser);
        cluster_destroy(cluster);
        scene_free(&scene);
        vec_free(&log);
    }
    assert_true(tally.free > CLUSTERS / 2 && tally.by_preemption > CLUSTERS && tally.refused > 0);
}

static void one_gpu_is_the_best_of_all(void **unused) {
    ask_in_many_clusters(1);
}

static void a_node_is_the_best_of_all(void **unused) {
    ask_in_many_clusters(2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_gpu_is_the_best_of_all),
                                       cmocka_unit_test(a_node_is_the_best_of_all)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
