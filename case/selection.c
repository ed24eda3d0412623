#include "case/selection.h"

static bool has_party(const Selection *selection, const Party *parties, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (parties[i].user == selection->user)
            return true;
    return !selection->user;
}

bool selection_has_finding(const Selection *selection, const Finding *finding) {
    /* A fault that spoils GPU time and has no end is still going on. */
    Time end = finding->end;
    if (end == NO_TIME)
        end = finding_spoils_its_period(finding) ? FOREVER : finding->start;
    return finding->start <= selection->until && end >= selection->since &&
           has_party(selection, finding->parties, finding->party_count);
}

bool selection_has_alarm(const Selection *selection, const Alarm *alarm) {
    return alarm->time == NO_TIME ||
           (alarm->time >= selection->since && alarm->time <= selection->until &&
            has_party(selection, alarm->parties, alarm->party_count));
}

void selection_apply(const Selection *selection, CheckResult *checked) {
    if (selection_is_everything(selection))
        return;
    uint32_t *ids = arena_alloc(&checked->arena, (checked->findings.count + 1) * sizeof *ids);
    size_t kept = 0;
    VEC_EACH (finding, &checked->findings)
        if (selection_has_finding(selection, finding)) {
            ids[kept] = (uint32_t)finding_id(checked, finding);
            checked->findings.items[kept++] = *finding;
        }
    checked->findings.count = kept;
    checked->ids = ids;
    kept = 0;
    VEC_EACH (alarm, &checked->alarms)
        if (selection_has_alarm(selection, alarm))
            checked->alarms.items[kept++] = *alarm;
    checked->alarms.count = kept;
    check_result_give_verdict(checked);
}
