#include "case/findings.h"

static int compare_groups(const void *left, const void *right) {
    const Finding *a = ((const FindingGroup *)left)->findings.items[0],
                  *b = ((const FindingGroup *)right)->findings.items[0];
    int order = COMPARE(b->proven, a->proven);
    order = order ? order : COMPARE(a->check, b->check);
    return order ? order : COMPARE(a, b);
}

FindingGroups finding_groups(const CheckResult *checked) {
    FindingGroups groups = {0};
    Map group_of = {0};
    VEC_EACH (finding, &checked->findings) {
        uint32_t *slot =
            map_slot(&group_of, map_key(finding->check * 2 + finding->proven, finding->cause));
        *slot = *slot ? *slot : (uint32_t)groups.count + 1;
        vec_extend(&groups, *slot);
        vec_push(&groups.items[*slot - 1].findings, finding);
    }
    map_free(&group_of);
    vec_sort(&groups, compare_groups);
    return groups;
}

void finding_groups_free(FindingGroups *groups) {
    VEC_EACH (group, groups)
        vec_free(&group->findings);
    vec_free(groups);
}

Name finding_decided_job(const Finding *finding) {
    bool about_preemptor = CHECK_INFO[finding->check].is_preemption;
    return finding->party_count
               ? finding->parties[about_preemptor ? finding->party_count - 1 : 0].job
               : NO_NAME;
}

size_t findings_count_proven(const CheckResult *checked) {
    size_t proven = 0;
    VEC_EACH (finding, &checked->findings)
        proven += finding->proven;
    return proven;
}

bool finding_names_job(const Finding *finding, Name job) {
    for (size_t i = 0; i < finding->party_count; i++)
        if (finding->parties[i].job == job)
            return true;
    return false;
}

bool finding_cites(const Finding *finding, Ref ref) {
    for (size_t i = 0; i < finding->evidence_count; i++)
        if (finding->evidence[i].source == ref.source && finding->evidence[i].line == ref.line)
            return true;
    return false;
}
