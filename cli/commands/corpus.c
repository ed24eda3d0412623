#include "cli/corpus/corpus.h"
#include "cli/allocator_options.h"
#include "core/base/task.h"

enum { MOST_WORKERS = 256 };

/* `names` are the options that this use of the command has no meaning for. */
static bool refuse_options(const Invocation *invocation, const char *names, const char *why,
                           Error *error) {
    for (Slice rest = slice_of(names), name; slice_take_word(&rest, &name);)
        VEC_EACH (given, &invocation->options)
            if (slice_is(name, given->name))
                return FAIL(error, "--%s %s", given->name, why);
    return true;
}

static bool read_shard(CorpusReport *report, const char *text, Error *error) {
    if (!text)
        return true;
    Slice rest = slice_of(text);
    int64_t shard, shards;
    if (!slice_take_int(&rest, &shard) || !slice_take(&rest, "/") || !slice_to_int(rest, &shards) ||
        shard < 1 || shard > shards)
        return FAIL(error, "--shard takes I/N with I from 1 to N, such as 2/8, not '%s'", text);
    report->shard = (size_t)shard;
    report->shards = (size_t)shards;
    return true;
}

static bool read_workers(size_t *workers, const char *text, Error *error) {
    int64_t count = thread_count();
    if (text && (!slice_to_int(slice_of(text), &count) || count < 1 || count > MOST_WORKERS))
        return FAIL(error, "--parallel takes a number from 1 to %d, not '%s'", MOST_WORKERS, text);
    *workers = (size_t)count;
    return true;
}

/* A bad value is told once, and not for each case. */
static bool check_options(const Invocation *invocation, Error *error) {
    Session session;
    ExternalAllocator allocator;
    DefectSet defects;
    bool ok = session_configure(&session, invocation, error);
    session_close(&session);
    return ok && allocator_options_read(invocation, &allocator, &defects, error) &&
           refuse_options(invocation, "output", "is for `corpus add`", error) &&
           refuse_options(invocation, "only skip",
                          "changes what a case expects, so it is a key of its case.yaml", error);
}

/* Dealt out in turn, since cases of like size tend to lie together. */
static void keep_shard(CorpusReport *report) {
    if (!report->shards)
        return;
    size_t kept = 0;
    for (size_t i = report->shard - 1; i < report->cases.count; i += report->shards)
        report->cases.items[kept++] = report->cases.items[i];
    report->cases.count = kept;
}

static bool junit_takes_stdout(const Invocation *invocation) {
    const char *junit = option_value(invocation, "junit");
    return junit && strcmp(junit, "-") == 0;
}

static FILE *result_file(const Invocation *invocation) {
    return junit_takes_stdout(invocation) ? stderr : stdout;
}

static void print_case(const CorpusReport *report, const CaseOutcome *outcome,
                       const Invocation *invocation) {
    Terminal terminal = terminal_on(result_file(invocation)), errors = terminal_on(stderr);
    if (!invocation->json)
        corpus_text_case(report, outcome, &terminal);
    fflush(terminal.file);
    for (Slice rest = text_slice(&outcome->warnings), line; slice_take_field(&rest, '\n', &line);)
        terminal_print(&errors, DIM, "%s: %.*s\n", outcome->name, (int)line.length, line.data);
}

static void print_end(const CorpusReport *report, const Invocation *invocation) {
    Terminal terminal = terminal_on(result_file(invocation));
    /* The runner reads both streams for annotations. */
    if (option_value(invocation, "github"))
        corpus_github(report, invocation->json ? stderr : terminal.file);
    if (invocation->json) {
        JsonWriter json = jw_result(terminal.file);
        corpus_json(report, &json);
        jw_end_result(&json);
    } else {
        corpus_text_summary(report, &terminal);
    }
}

static bool write_junit(const CorpusReport *report, const char *path, Error *error) {
    OutputFile output;
    if (!output_file_open(&output, path, error))
        return false;
    corpus_junit(report, output.stream);
    return output_file_commit(&output, error);
}

static int exit_status(const CorpusReport *report, Error *error) {
    CaseStatus status = corpus_status(report);
    *error = (Error){""};
    VEC_EACH (outcome, &report->cases)
        VEC_EACH (difference, &outcome->differences)
            if (difference->kind == DIFFERENCE_ERROR && !*error->message) {
                const char *why = text_string(&difference->message);
                error_set(error, "the case %s could not be run: %.*s", outcome->name,
                          (int)strcspn(why, "\n"), why);
            }
    return status == CASE_ERROR     ? EXIT_ERROR
           : status == CASE_FAIL    ? VERDICT_FAULTY
           : status == CASE_UNKNOWN ? VERDICT_UNKNOWN
                                    : VERDICT_CLEAN;
}

static int run_corpus(const Invocation *invocation, Error *error) {
    CorpusReport report = {.allocator = option_value(invocation, "allocator"),
                           .all = option_value(invocation, "all")};
    const char *junit = option_value(invocation, "junit");
    Arena arena = {0};
    size_t workers = 1;
    bool ok =
        check_options(invocation, error) &&
        read_shard(&report, option_value(invocation, "shard"), error) &&
        read_workers(&workers, option_value(invocation, "parallel"), error) &&
        corpus_find(&report, invocation->arguments, invocation->argument_count, &arena, error);
    keep_shard(&report);
    ok = ok && corpus_run_cases(&report, invocation, workers, print_case, error);
    if (ok)
        print_end(&report, invocation);
    ok = ok && (!junit || write_junit(&report, junit, error));
    int status = ok ? exit_status(&report, error) : EXIT_ERROR;
    VEC_EACH (outcome, &report.cases)
        outcome_free(outcome);
    vec_free(&report.cases);
    arena_free(&arena);
    return status;
}

static int run(const Invocation *invocation, Error *error) {
    if (!invocation->argument_count || strcmp(invocation->arguments[0], "add") != 0)
        return run_corpus(invocation, error);
    Invocation adding = *invocation;
    adding.arguments++;
    adding.argument_count--;
    return refuse_options(invocation,
                          "allocator timeout defect update shard parallel junit github all",
                          "is for running a corpus, not for `corpus add`", error)
               ? corpus_add(&adding, error)
               : EXIT_ERROR;
}

const Command command_corpus = {
    .name = "corpus",
    .place = 140,
    .synopsis = "[OPTIONS] DIR... | add -o DIR INPUT...",
    .summary = "Check that saved incidents still give their results, and replay them",
    .examples = "leasetrace corpus corpus/\n"
                "leasetrace corpus --allocator ./allocator.py --junit corpus.xml --github corpus/\n"
                "leasetrace corpus --shard 2/8 corpus/\n"
                "leasetrace corpus add -o corpus/outage --tz Europe/Amsterdam /var/log/slurm",
    .options =
        (const Option[]){OPTION_ALLOCATOR,
                         OPTION_TIMEOUT,
                         OPTION_DEFECT,
                         {"update", NULL, "accept new findings and defects into each case.yaml"},
                         {"shard", "I/N", "run only the I-th of N parts, counted from 1"},
                         {"parallel", "N", "cases at once; by default one a processor", 'j'},
                         {"junit", "FILE", "also write the result as JUnit XML"},
                         {"github", NULL, "also print annotations for GitHub Actions"},
                         {"all", NULL, "show every difference"},
                         {"output", "DIR", "with add: a new folder for the case", 'o'},
                         {0}},
    .reads_logs = true,
    .run = run,
};
