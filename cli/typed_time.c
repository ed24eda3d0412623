/* Times as people type them. */
#include "cli/session.h"

#include "core/base/zone.h"

static bool parse(Slice text, const Zone *zone, Time first, Time *time) {
    Civil civil = civil_from_time(first + zone_offset_at(zone, first));
    Text padded = {0};
    bool clock_only = text.length >= 3 && text.data[2] == ':';
    text_printf(&padded, "%.*s%.*s", clock_only ? 11 : 0, time_iso(civil_to_time(&civil)).text,
                SLICE_ARG(text));
    text_add_string(&padded, padded.count == 10 ? "T00:00:00" : padded.count == 16 ? ":00" : "");
    Slice rest = text_slice(&padded);
    bool ok = civil_take_iso(&rest, &civil) && rest.length == 0;
    vec_free(&padded);
    Time later;
    *time = civil_to_time(&civil);
    if (!civil.has_offset)
        zone_resolve(zone, *time, time, &later);
    return ok;
}

bool session_time(const Session *session, const char *text, Time *time, Error *error) {
    Zone zone = {0};
    VEC_EACH (rule, &session->load.zones)
        if (!strchr(*rule, '=') && !zone.spans.count && !zone_load(&zone, *rule, error))
            return false;
    const Events *events = &session->history.events;
    bool ok = parse(slice_of(text), &zone, events->count ? events->items[0].time : 0, time);
    zone_free(&zone);
    return ok || FAIL(error,
                      "cannot read '%s' as a time\n  try 2026-03-01T10:00:00Z, '2026-03-01 10:00' "
                      "or 10:00:30",
                      text);
}
