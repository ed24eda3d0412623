/* Look-ups and event builders that the steps share. */
#include "parsers/htcondor/story.h"

Event attempt_event(const Story *story, const Attempt *attempt, EventKind kind, Stamp at, Ref ref) {
    return run_event(kind, attempt_job(story, attempt)->name, attempt->run.number,
                     (Moment){at.time, at.early, at.late, ref});
}

void story_note(Story *story, Event *event, const char *checks, const char *cause,
                const char *format, ...) {
    Text *text = &story->condor->text;
    va_list arguments;
    va_start(arguments, format);
    text->count = 0;
    text_vprintf(text, format, arguments);
    va_end(arguments);
    emit_note(story->reconciler, *event, checks, cause, "%s", text_string(text));
}

const Setting *story_setting(const Story *story, Knob knob, Time time) {
    const Setting *latest = NULL;
    VEC_EACH (setting, &story->condor->settings)
        if (setting->knob == knob && setting->time <= time &&
            (!latest || setting->time >= latest->time))
            latest = setting;
    return latest;
}

const Incident *story_incident_from(const Story *story, const Place *place, Time time) {
    const Incident *incidents = story->condor->incidents.items;
    Name startd = place_startd(place);
    size_t low = 0, count = story->condor->incidents.count, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        Name other = place_startd(&incidents[middle].place);
        if (other < startd || (other == startd && incidents[middle].at.time < time))
            low = middle + 1;
        else
            high = middle;
    }
    return startd && low < count && place_startd(&incidents[low].place) == startd ? &incidents[low]
                                                                                  : NULL;
}

const Incident *story_next_incident(const Story *story, const Incident *incident) {
    const Incident *next = incident + 1;
    bool exists = next < story->condor->incidents.items + story->condor->incidents.count;
    return exists && place_startd(&next->place) == place_startd(&incident->place) ? next : NULL;
}
