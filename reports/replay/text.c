/* The result of `replay` as text. */
#include "reports/replay/report.h"
#include "reports/shrink.h"

#include <inttypes.h>

enum { SHOWN_FINDINGS = 3, SHOWN_JOBS = 8, CHANCES_A_LINE = 4 };

static void count_row(Table *table, const char *title, uint64_t recorded, uint64_t replayed) {
    table_cell(table, "%s", title);
    table_cell(table, "%" PRIu64, recorded);
    table_cell(table, "%" PRIu64, replayed);
}

static void finding_rows(Table *table, const ReplayReport *report) {
    CheckComparison outcomes[CHECK_COUNT];
    replay_compare(report->replay, report->recorded, outcomes);
    for (int check = 0; check < CHECK_COUNT; check++) {
        const CheckComparison *outcome = &outcomes[check];
        if (!outcome->recorded && !outcome->replayed)
            continue;
        count_row(table, check_name(check), outcome->recorded, outcome->replayed);
        if (CHECK_INFO[check].not_replayable)
            table_cell(table, "not replayed");
        else if (replay_left_untried(report->replay, outcome, check))
            table_cell(table, "not exercised");
        else if (!outcome->replayed)
            table_cell(table, "gone");
        else
            table_cell(table, "%" PRIu64 " gone, %" PRIu64 " remain, %" PRIu64 " new",
                       outcome->recorded - outcome->remaining, outcome->remaining,
                       outcome->replayed - outcome->remaining);
    }
}

static TimeText mean_wait(const Totals *totals) {
    return totals->waits ? duration_readable((Duration)(totals->waited / (double)totals->waits))
                         : (TimeText){"-"};
}

static TimeText longest_wait(const Totals *totals) {
    return totals->waits ? duration_readable(totals->longest_wait) : (TimeText){"-"};
}

static void text_row(Table *table, const char *title, TimeText recorded, TimeText replayed) {
    table_cell(table, "%s", title);
    table_cell(table, "%s", recorded.text);
    table_cell(table, "%s", replayed.text);
}

static void limit_cell(Table *table, const ReplayReport *report, Measure measure) {
    table_cell(table, "%s", report->exceeded >> measure & 1 ? "over the limit" : "");
}

static void print_table(const ReplayReport *report, const Terminal *terminal) {
    const Replay *replay = report->replay;
    const Totals *was = &report->recorded->totals, *is = &replay->checked.totals;
    Table table = {0};
    table_head(&table, "\trecorded\treplayed\t\t");
    finding_rows(&table, report);
    count_row(&table, "jobs finished", replay->finished + replay->unfinished.count,
              replay->finished);
    table_cell(&table, "%s", "");
    count_row(&table, "preemptions", was->preemptions, is->preemptions);
    limit_cell(&table, report, MEASURE_PREEMPTIONS);
    text_row(&table, "mean wait", mean_wait(was), mean_wait(is));
    limit_cell(&table, report, MEASURE_MEAN_WAIT);
    text_row(&table, "longest wait", longest_wait(was), longest_wait(is));
    limit_cell(&table, report, MEASURE_LONGEST_WAIT);
    table_cell(&table, "GPU hours lost");
    table_cell(&table, "%.2f", was->gpu_time_lost / HOUR);
    table_cell(&table, "%.2f", is->gpu_time_lost / HOUR);
    limit_cell(&table, report, MEASURE_GPU_HOURS_LOST);
    table_print(&table, terminal, 0);
}

static void print_jobs(const char *title, const JobList *jobs, const Names *names,
                       const Terminal *terminal) {
    if (jobs->count)
        terminal_print(terminal, PLAIN, "\n%s", title);
    for (size_t i = 0; i < MIN(jobs->count, SHOWN_JOBS); i++)
        terminal_print(terminal, PLAIN, "%s %s", i ? "," : "", names_text(names, jobs->items[i]));
    if (jobs->count > SHOWN_JOBS)
        terminal_print(terminal, PLAIN, " and %zu more", jobs->count - SHOWN_JOBS);
}

static void print_start(const char *side, const Names *names, const Start *start,
                        const Terminal *terminal) {
    if (start->job)
        terminal_print(terminal, PLAIN, "   %s: starts at %.12s%s%s\n", side,
                       time_iso(start->time).text + 11, start->gpus ? " on " : "",
                       names_text(names, start->gpus));
    else
        terminal_print(terminal, PLAIN, "   %s: does not start\n", side);
}

static void print_faults(const Replay *replay, const Names *names, const char *where,
                         const Terminal *terminal) {
    if (replay->checked.findings.count)
        terminal_print(terminal, PLAIN, "\nthe first findings in %s:\n", where);
    for (size_t i = 0; i < MIN(replay->checked.findings.count, SHOWN_FINDINGS); i++) {
        const Finding *finding = &replay->checked.findings.items[i];
        terminal_print(terminal, PLAIN, "   %s %s: %s\n", time_of_day(finding->start).text,
                       check_name(finding->check), finding->message);
    }
    print_jobs("never finished:", &replay->unfinished, names, terminal);
    print_jobs("would not fit even if the cluster were idle:", &replay->unplaceable, names,
               terminal);
    if (replay->unfinished.count)
        terminal_print(terminal, PLAIN, "\n");
}

/* A replay names every GPU and books none, so it has nothing of its own for two of the checks. */
static void print_chances(const Replay *replay, const Terminal *terminal) {
    CheckSet shown = replay->checked.checks & ~CHECK_BIT(CHECK_GPU_OVERCOMMIT) &
                     ~CHECK_BIT(CHECK_DOUBLE_BOOKING);
    terminal_print(terminal, PLAIN, "\nchances that each check had to fire:");
    for (int check = 0, listed = 0; check < CHECK_COUNT; check++) {
        if (!(shown & CHECK_BIT(check)) || CHECK_INFO[check].not_replayable)
            continue;
        terminal_print(terminal, PLAIN, "%s", listed ? "," : "");
        terminal_print(terminal, PLAIN, listed % CHANCES_A_LINE ? " " : "\n   ");
        terminal_print(terminal, replay->chances[check] ? PLAIN : YELLOW, "%s %" PRIu64,
                       check_name(check), replay->chances[check]);
        listed++;
    }
    terminal_print(terminal, PLAIN, "\n");
}

static void print_variations(const Variations *variations, const Terminal *terminal) {
    terminal_print(terminal, PLAIN, "\nreplayed %" PRIu64 " of %" PRIu64 " variation%s\n",
                   variations->replayed, variations->wanted, plural(variations->wanted));
    const Trial *worst = variations->worst;
    if (!worst)
        return;
    terminal_print(terminal, PLAIN, "the one with seed %" PRIu64 " has", worst->seed);
    for (int change = 0, listed = 0; change < CHANGE_COUNT; change++)
        if (worst->changes >> change & 1)
            terminal_print(terminal, PLAIN, "%s %s", listed++ ? "," : "", change_name(change));
    terminal_print(terminal, PLAIN, "\n");
    print_faults(&worst->replay, worst->workload.names, "that variation", terminal);
}

static void print_next_step(const ReplayReport *report, const Terminal *terminal) {
    const Replay *replay = report->replay;
    const Trial *worst = report->variations ? report->variations->worst : NULL;
    if (replay_wrote_case(report)) {
        terminal_print(terminal, PLAIN, "\n");
        shrink_text(report->shrunk, report->folder, terminal);
    } else if (report->folder && replay->verdict == VERDICT_FAULTY) {
        terminal_print(terminal, YELLOW,
                       "no case was written, since this failure cannot be shrunk\n");
    } else if (worst && replay->verdict == VERDICT_FAULTY) {
        terminal_print(terminal, PLAIN,
                       "next: leasetrace replay --vary 1 --seed %" PRIu64 " -o case %s%s\n",
                       worst->seed, report->options, report->inputs);
    } else if (!worst && replay->verdict != VERDICT_CLEAN) {
        terminal_print(terminal, PLAIN,
                       "next: add --emit replayed.log, then: leasetrace check replayed.log\n");
    } else if (report->recorded->findings.count) {
        terminal_print(terminal, PLAIN, "next: leasetrace %s %s\n",
                       report->workload->lacks_lease_table ? "report -o incident.html" : "diagnose",
                       report->inputs);
    }
}

static void print_details(const ReplayReport *report, const Terminal *terminal) {
    const Replay *replay = report->replay;
    const Names *names = report->workload->names;
    const Divergence *divergence = &replay->divergence;
    if (divergence->job) {
        terminal_print(terminal, PLAIN, "\nfirst difference at %s, for %s%s\n",
                       time_readable(divergence->time).text, JOB_ARG(names, divergence->job));
        print_start("recorded", names, &divergence->recorded, terminal);
        print_start("replayed", names, &divergence->replayed, terminal);
    } else if (report->workload->starts.count) {
        terminal_print(terminal, PLAIN, "\nthe replay makes the same %zu start%s as the record\n",
                       report->workload->starts.count, plural(report->workload->starts.count));
    }
    print_faults(replay, names, "the replay", terminal);
    if (report->variations && report->variations->wanted)
        print_variations(report->variations, terminal);
    print_chances(replay, terminal);
    terminal_print(terminal, PLAIN, "\n");
}

void replay_text(const ReplayReport *report, const Terminal *terminal) {
    const Replay *replay = report->replay;
    size_t jobs = report->workload->arrivals.count;
    Text allocator = {0};
    if (report->allocator)
        text_add_string(&allocator, report->allocator);
    else
        text_add_string(&allocator,
                        report->defects ? "the allocator with " : "the corrected allocator");
    text_add_defects(&allocator, report->defects, ", ");
    terminal_print(terminal, DIM, "replayed %zu job%s on %" PRIu64 " GPU%s through %s\n\n", jobs,
                   plural(jobs), replay->checked.gpus, plural(replay->checked.gpus),
                   text_string(&allocator));
    vec_free(&allocator);
    print_table(report, terminal);
    print_details(report, terminal);
    Verdict verdict = replay->verdict;
    terminal_print(terminal, verdict_style(verdict), "%s", replay_verdict_name(verdict));
    terminal_print(terminal, PLAIN, ": %s\n",
                   replay->why ? replay->why
                               : "no finding, and every job that finished finishes again");
    if (replay_caveat(report))
        terminal_print(terminal, PLAIN, "%s\n", replay_caveat(report));
    print_next_step(report, terminal);
}
