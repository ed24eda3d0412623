/* The result of `explain` as text, in order of time. */
#include "reports/explain/report.h"

#include "core/model/event_keys.h"
#include "core/model/fit.h"
#include "reports/waits/report.h"

#include <inttypes.h>

enum { INDENT = 3, FULL_FINDINGS = 4 };

static const Finding *next_finding(const CheckReport *report, Name job, const Finding *after) {
    const CheckResult *checked = report->checked;
    size_t from = after ? (size_t)(after - checked->findings.items) + 1 : 0;
    for (size_t i = from; i < checked->findings.count; i++)
        if (finding_names_job(&checked->findings.items[i], job))
            return &checked->findings.items[i];
    return NULL;
}

void explain_want(const CheckReport *report, const Explanation *explanation, Quotes *quotes) {
    VEC_EACH (entry, &explanation->entries)
        quotes_want(quotes, entry->decision ? entry->decision->ref : entry->event.ref);
    VEC_EACH (wait, &explanation->waits.waits)
        spans_want(&explanation->waits, wait, quotes);
    for (const Finding *finding = NULL;
         (finding = next_finding(report, explanation->job, finding));)
        for (size_t i = 0; i < finding->evidence_count; i++)
            quotes_want(quotes, finding->evidence[i]);
}

static void number_cell(Table *table, bool is_known, double number) {
    table_cell(table, is_known ? "%.15g" : "-", number);
}

static void add_row(Table *table, const Names *names, const Decision *decision,
                    const Candidate *row) {
    number_cell(table, row->rank, row->rank);
    table_cell(table, "%s", names_text(names, row->key ? row->key : row->node));
    table_cell(table, "%s", or_dash(names_text(names, row->type)));
    number_cell(table, row->mem_mb, row->mem_mb);
    number_cell(table, request_has_preferences(decision->request) && row->tier != UNRANKED,
                row->tier);
    table_cell(table, "%s", STANDING_TERMS[row->standing].words);
    Text holder = {0};
    describe_holder(&holder, names, row);
    table_cell(table, "%s", text_string(&holder));
    vec_free(&holder);
}

static void print_left_out(const Decision *decision, const Terminal *terminal) {
    uint32_t shown[STANDING_COUNT] = {0};
    VEC_EACH (row, &decision->rows)
        shown[row->standing]++;
    bool any = false;
    for (int standing = 0; standing < STANDING_COUNT; standing++)
        if (decision->tally[standing] > shown[standing]) {
            terminal_print(terminal, DIM, "%s %u %s",
                           any ? ";" : "   not shown:", decision->tally[standing] - shown[standing],
                           STANDING_TERMS[standing].words);
            any = true;
        }
    if (any)
        terminal_print(terminal, DIM, " (--all lists them)\n");
}

static void print_rows(const Names *names, const Decision *decision, const Terminal *terminal) {
    if (decision->rows.count == 0)
        return;
    Table table = {0};
    table_head(&table, decision->rows.items[0].key
                           ? " \trank\tGPU\ttype\tMiB\ttier\tstanding\tholder"
                           : " \trank\tnode\ttype\tMiB\ttier\tstanding\tholder");
    VEC_EACH (row, &decision->rows) {
        if (row->chosen)
            table_cell(&table, "chosen");
        else
            table_cell(&table, "%s", row->expected ? "expected" : "");
        add_row(&table, names, decision, row);
    }
    table_print(&table, terminal, INDENT);
    print_left_out(decision, terminal);
}

static void print_head(Time time, Style style, Text *words, const Terminal *terminal) {
    terminal_print(terminal, DIM, "%s  ", time_readable(time).text);
    terminal_print(terminal, style, "%s\n", text_string(words));
    words->count = 0;
}

static void print_decision(const CheckReport *report, const Decision *decision, Name subject,
                           const Terminal *terminal) {
    const Names *names = report->history->names;
    Text words = {0};
    describe_decision(&words, names, decision, subject);
    print_head(decision->time, BOLD, &words, terminal);
    evidence_text(report, decision->ref, INDENT, terminal);
    if (decision->job != subject) {
        describe_request(&words, names, decision->request);
        terminal_print(terminal, PLAIN, "%*s%s%s asked for:%s\n", INDENT, "",
                       JOB_ARG(names, decision->job), text_string(&words));
        words.count = 0;
    }
    print_rows(names, decision, terminal);
    describe_agreement(&words, names, decision);
    terminal_print(terminal, decision->agreement <= AGREEMENT_EQUAL ? GREEN : YELLOW, "%*s%s",
                   INDENT, "", text_string(&words));
    terminal_print(terminal, PLAIN, "\n");
    if (decision->caveat && decision->agreement != AGREEMENT_SAME)
        terminal_print(terminal, DIM, "%*s(%s)\n", INDENT, "", decision->caveat);
    vec_free(&words);
}

static void print_holders(const Names *names, const Wait *wait, const Terminal *terminal) {
    if (wait->holders.count == 0)
        return;
    Table table = {0};
    table_head(&table, "held meanwhile\tby job\tpriority\tfor");
    VEC_EACH (holder, &wait->holders) {
        const char *place = or_dash(names_text(names, holder->place));
        if (holder->places > 1)
            table_cell(&table, "%s and %u more", place, holder->places - 1);
        else
            table_cell(&table, "%s", place);
        table_cell(&table, "%s", names_text(names, holder->party.job));
        number_cell(&table, !isnan(holder->priority), holder->priority);
        table_cell(&table, "%s", duration_readable(holder->overlap).text);
    }
    table_print(&table, terminal, INDENT);
    if (wait->holder_count > wait->holders.count)
        terminal_print(terminal, DIM, "%*sand %" PRIu64 " more runs (--all lists them)\n", INDENT,
                       "", wait->holder_count - wait->holders.count);
}

static void print_wait(const CheckReport *report, const Waits *waits, const Wait *wait,
                       const Terminal *terminal) {
    Text words = {0};
    text_printf(&words, "waited %s%s", duration_readable(wait->end - wait->start).text,
                wait->open ? ", and is still waiting where the record ends" : "");
    print_head(wait->start, BOLD, &words, terminal);
    vec_free(&words);
    if (wait->reasons)
        spans_text(report, waits, wait->reasons, terminal);
    for (int blocker = 0; !wait->reasons && blocker < BLOCKER_COUNT; blocker++)
        if (wait->blocked[blocker])
            terminal_print(terminal, PLAIN, "%*sfor %s, %s\n", INDENT, "",
                           duration_readable(wait->blocked[blocker]).text,
                           BLOCKER_TERMS[blocker].words);
    if (wait->blocked[BLOCKER_NONE] < wait->end - wait->start)
        print_holders(report->history->names, wait, terminal);
}

static void print_findings(const CheckReport *report, Name job, const Terminal *terminal) {
    size_t count = 0;
    for (const Finding *finding = NULL; (finding = next_finding(report, job, finding)); count++) {
        if (count <= FULL_FINDINGS || report->all)
            terminal_print(terminal, PLAIN, "\n");
        if (count < FULL_FINDINGS || report->all)
            finding_text(report, finding, terminal);
        else
            terminal_print(terminal, PLAIN, "#%zu %s  %s  %s\n",
                           finding_id(report->checked, finding), check_name(finding->check),
                           time_of_day(finding->start).text, finding->message);
    }
    if (count == 0)
        terminal_print(terminal, PLAIN, "\nno finding names this job\n");
    else if (report->inputs)
        terminal_print(terminal, PLAIN, "\nnext: leasetrace diagnose %s\n", report->inputs);
}

/* Whether the decision before it has said it all. */
static bool is_repetition(const Explanation *explanation, const ExplanationEntry *entry) {
    return entry != explanation->entries.items && entry[-1].decision &&
           entry[-1].decision->job == entry->event.by && entry->event.kind == EVENT_PREEMPT &&
           !entry->event.detail;
}

/* Whom a job may preempt is worked out anew for each decision, and is no news. */
static bool changes_nothing(const Names *names, const ExplanationEntry *entry) {
    if (!entry->replaced)
        return false;
    Request before = *entry->replaced;
    before.may_preempt = entry->event.request->may_preempt;
    before.queue_priority = entry->event.request->queue_priority;
    before.unasked_gpus = entry->event.request->unasked_gpus;
    Text was = {0}, is = {0};
    event_write_keys(&was, names, &(Event){.kind = EVENT_SUBMIT, .request = &before}, 0);
    event_write_keys(&is, names, &(Event){.kind = EVENT_SUBMIT, .request = entry->event.request},
                     0);
    bool same = strcmp(text_string(&was), text_string(&is)) == 0;
    vec_free(&was);
    vec_free(&is);
    return same;
}

void explain_text(const CheckReport *report, const Explanation *explanation,
                  const Terminal *terminal) {
    const Names *names = report->history->names;
    terminal_print(terminal, BOLD, "%s%s\n", JOB_ARG(names, explanation->job));
    Text words = {0};
    bool after_block = true;
    VEC_EACH (entry, &explanation->entries) {
        if (is_repetition(explanation, entry) || changes_nothing(names, entry))
            continue;
        bool block = entry->decision || entry->wait;
        if (block || after_block)
            terminal_print(terminal, PLAIN, "\n");
        after_block = block;
        if (entry->decision) {
            print_decision(report, entry->decision, explanation->job, terminal);
        } else if (entry->wait) {
            print_wait(report, &explanation->waits, entry->wait, terminal);
        } else if (entry->replaced) {
            text_add_string(&words, "its request became:");
            describe_request(&words, names, entry->event.request);
            print_head(entry->event.time, PLAIN, &words, terminal);
        } else {
            describe_event(&words, names, &entry->event, explanation->job);
            print_head(entry->event.time, PLAIN, &words, terminal);
        }
    }
    vec_free(&words);
    print_findings(report, explanation->job, terminal);
}
