/* Look-ups and event builders that the steps share. */
#include "parsers/htcondor/story.h"

Event attempt_event(const Story *story, const Attempt *attempt, EventKind kind, Stamp at, Ref ref) {
    return run_event(kind, attempt_job(story, attempt)->name, attempt->run.number,
                     (Moment){at.time, at.early, at.late, ref});
}

Detail *emit_detailed(Story *story, Event event) {
    Detail *detail = event_new_detail(&event, story->reconciler->arena);
    emit(story->reconciler, &event);
    return detail;
}

size_t lower_bound(const void *key, const void *items, size_t count, size_t size,
                   int (*compare)(const void *, const void *)) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare((const char *)items + middle * size, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Setting *story_setting(const Story *story, Knob knob, Time time) {
    const Setting *latest = NULL;
    VEC_EACH (setting, &story->condor->settings)
        if (setting->knob == knob && setting->time <= time &&
            (!latest || setting->time >= latest->time))
            latest = setting;
    return latest;
}

int compare_incidents(const void *left, const void *right) {
    const Incident *a = left, *b = right;
    int order = COMPARE(place_startd(&a->place), place_startd(&b->place));
    order = order ? order : COMPARE(a->at.time, b->at.time);
    return order ? order : compare_refs(a->ref, b->ref);
}

static const Incident *incident_if_of(const Story *story, size_t index, Name startd) {
    const Condor *condor = story->condor;
    const Incident *incident =
        index < condor->incidents.count ? &condor->incidents.items[index] : NULL;
    return incident && place_startd(&incident->place) == startd ? incident : NULL;
}

const Incident *story_incident_from(const Story *story, const Place *place, Time time) {
    Incident key = {.place = *place, .at = {time}};
    size_t index = vec_lower_bound(&story->condor->incidents, &key, compare_incidents);
    return place_startd(place) ? incident_if_of(story, index, place_startd(place)) : NULL;
}

const Incident *story_next_incident(const Story *story, const Incident *incident) {
    size_t index = (size_t)(incident - story->condor->incidents.items);
    return incident_if_of(story, index + 1, place_startd(&incident->place));
}
