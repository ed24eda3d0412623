#include "reports/inferred_policy.h"

#include "reports/yaml_comment.h"

#include <inttypes.h>

enum { SHOWN_BREAKS = 20 };

void inferred_policy_want(const InferredPolicy *inferred, Quotes *quotes) {
    VEC_EACH (finding, &inferred->checked.findings)
        for (size_t i = 0; finding_breaks_policy(finding) && i < finding->evidence_count; i++)
            quotes_want(quotes, finding->evidence[i]);
}

static const char *reversed_scale_hint(const CheckResult *checked) {
    VEC_EACH (finding, &checked->findings)
        if (finding->explanation && strstr(finding->explanation, REVERSED_SCALE_HINT))
            return REVERSED_SCALE_HINT;
    return NULL;
}

static void add_fit(Text *text, const char *setting, const char *decisions, RankingFit fit) {
    if (fit.decisions)
        text_add_comment(text, "%s reproduces %" PRIu64 " of %" PRIu64 " %s.", setting,
                         fit.reproduced, fit.decisions, decisions);
    else
        text_add_comment(text, "%s is a default: the logs show no %s to compare.", setting,
                         decisions);
}

static void add_breaks(Text *text, const CheckReport *report) {
    const CheckResult *checked = report->checked;
    size_t count = 0;
    VEC_EACH (finding, &checked->findings) {
        if (!finding_breaks_policy(finding))
            continue;
        if (count++ == 0)
            text_add_comment(text, "These decisions break it:");
        if (count <= SHOWN_BREAKS || report->all)
            text_add_comment(text, "  %s  %s (%s): %s", time_readable(finding->start).text,
                             check_name(finding->check), finding_confidence(finding),
                             finding->message);
    }
    if (count == 0)
        text_add_comment(text, "No decision breaks it.");
    else if (count > SHOWN_BREAKS && !report->all)
        text_add_comment(text, "  and %zu more (--all lists them)", count - SHOWN_BREAKS);
    if (reversed_scale_hint(checked))
        text_add_comment(text, "Note: %s.", reversed_scale_hint(checked));
    if (checked->findings.count > count)
        text_add_comment(text, "Findings of other checks, which no ranking explains: %zu.",
                         checked->findings.count - count);
}

void inferred_policy_text(const CheckReport *report, const InferredPolicy *inferred,
                          const Terminal *terminal) {
    Text text = {0};
    text_add_comment(
        &text,
        "Inferred from the logs. Read it: a bug that is followed every time looks like a policy.");
    policy_write(&text, &inferred->policy);
    add_fit(&text, "placement", "starts on free GPUs", inferred->placement);
    add_fit(&text, "victims", "choices of victims", inferred->victims);
    add_breaks(&text, report);
    terminal_print_file(terminal, text_slice(&text));
    vec_free(&text);
}

static void write_ranking(JsonWriter *json, const char *key, const Ranking *ranking,
                          RankingFit fit) {
    jw_object(json, key);
    jw_array(json, "keys");
    for (size_t i = 0; i < ranking->count; i++)
        jw_string(json, NULL, rank_key_name(ranking->keys[i]));
    jw_end_array(json);
    jw_int(json, "decisions", (int64_t)fit.decisions);
    jw_int(json, "reproduced", (int64_t)fit.reproduced);
    jw_end_object(json);
}

void inferred_policy_json(const CheckReport *report, const InferredPolicy *inferred,
                          JsonWriter *json) {
    Text file = {0};
    policy_write(&file, &inferred->policy);
    jw_string(json, "policy_file", text_string(&file));
    vec_free(&file);
    write_ranking(json, "placement", &inferred->policy.placement, inferred->placement);
    write_ranking(json, "victims", &inferred->policy.victims, inferred->victims);
    jw_array(json, "breaks");
    VEC_EACH (finding, &report->checked->findings)
        if (finding_breaks_policy(finding))
            finding_json(report, finding, json);
    jw_end_array(json);
    jw_string(json, "note", reversed_scale_hint(report->checked));
}
