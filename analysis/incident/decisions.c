/* Finds the decision behind each finding that is shown, in one pass of the explainer. */
#include "analysis/incident/incident.h"

/* The explainer looks at each job at each instant, so a long history has fewer tables. */
enum { EVENTS_FOR_TABLES = 30000000, FEWEST_TABLES = 12, MOST_TABLES = 500 };

Name finding_started_job(const Finding *finding) {
    return CHECK_INFO[finding->check].about_start ? finding_decided_job(finding) : NO_NAME;
}

/* The first of each kind, then the second of each, and so on. Returns how many. */
static size_t want_in_turn(const Incident *incident, Explainer *explainer, size_t room) {
    size_t wanted = 0;
    for (size_t turn = 0, left = incident->shown; left; turn++)
        VEC_EACH (group, &incident->groups) {
            if (turn >= group->findings.count)
                continue;
            left--;
            Name job = finding_started_job(group->findings.items[turn]);
            if (job && wanted < room) {
                explainer_want(explainer, job);
                wanted++;
            }
        }
    return wanted;
}

void incident_find_decisions(Incident *incident) {
    const History *history = incident->history;
    size_t affordable = MAX(EVENTS_FOR_TABLES / MAX(history->events.count, 1), FEWEST_TABLES);
    Explainer *explainer =
        explainer_create(history->names, &incident->options.replay.checker.policy, false);
    if (want_in_turn(incident, explainer, MIN(affordable, MOST_TABLES)))
        history_play(history, explainer_sink(explainer));
    explainer_finish(explainer, &incident->explanations);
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
