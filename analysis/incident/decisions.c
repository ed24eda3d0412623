/* Finds the decision behind each finding that is shown, in one pass of the explainer. */
#include "analysis/incident/incident.h"

/* The explainer looks at each job at each instant, so a long history has fewer tables. */
enum { EVENTS_FOR_TABLES = 30000000, FEWEST_TABLES = 12, MOST_TABLES = 500 };

Name finding_started_job(const Finding *finding) {
    return CHECK_INFO[finding->check].about_start ? finding_decided_job(finding) : NO_NAME;
}

void incident_find_decisions(Incident *incident, const Case *the_case) {
    size_t affordable =
        MAX(EVENTS_FOR_TABLES / MAX(the_case->history.events.count, 1), FEWEST_TABLES);
    NameVec jobs = {0};
    /* The first finding of each kind comes first, then the second of each, and so on. */
    for (size_t turn = 0, left = incident->shown; left; turn++)
        VEC_EACH (group, &incident->groups) {
            if (turn >= group->findings.count)
                continue;
            left--;
            Name job = finding_started_job(group->findings.items[turn]);
            if (job && jobs.count < MIN(affordable, MOST_TABLES))
                vec_push(&jobs, job);
        }
    if (jobs.count)
        incident->explanations = explain_jobs(the_case, (NameList){jobs.items, jobs.count}, false);
    vec_free(&jobs);
}

const Decision *incident_decision(const Incident *incident, const Finding *finding) {
    Name job = finding_started_job(finding);
    const Explanation *explanation = explanations_find(&incident->explanations, job);
    const Decision *latest = NULL;
    for (size_t i = 0; explanation && i < explanation->entries.count; i++) {
        const Decision *decision = explanation->entries.items[i].decision;
        if (decision && decision->job == job && decision->time <= finding->start)
            latest = decision;
    }
    return latest;
}
