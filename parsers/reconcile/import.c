#include "parsers/reconcile/import.h"

#include "core/model/event_keys.h"

Name *import_names(Names *into, const Names *from) {
    Name *table = xcalloc(from->count + 1, sizeof *table);
    for (Name name = 1; name <= from->count; name++)
        table[name] = names_add(into, names_slice(from, name));
    return table;
}

/* Keys of different kinds of event may share a field, which must be translated only once. */
static void import_keys(const Import *import, EventKind kind, KeyHome home, void *object) {
    for (const EventKey *key = EVENT_KEYS; key < EVENT_KEYS + EVENT_KEY_COUNT; key++) {
        bool holds_name = key->type == KEY_NAME || key->type == KEY_LIST;
        if (holds_name && key->home == home && key->kinds & KIND_BIT(kind))
            import_name(import, (Name *)((char *)object + key->place));
    }
}

void import_request(const Import *import, Request *request) {
    import_keys(import, EVENT_SUBMIT, IN_REQUEST, request);
}

void import_event(const Import *import, Event *event) {
    if (written_marks(event->time))
        clocks_resolve_event(import->clocks, event);
    if (kind_has_expiry(event->kind) && written_marks(event->expires) == WRITTEN_AFTER_LINE)
        event->expires = MIN(event->time + written_face(event->expires), LATEST_TIME);
    else if (kind_has_expiry(event->kind))
        import_time(import, &event->expires, event->ref);
    if (!import->names)
        return;
    import_name(import, &event->job);
    import_name(import, &event->gpu);
    import_name(import, &event->by);
    import_name(import, &event->status);
    if (event->kind == EVENT_SUBMIT)
        import_request(import, (Request *)event->request);
    if (event->detail)
        import_keys(import, event->kind, IN_DETAIL, (Detail *)event->detail);
}

void *import_items(const Import *import, void *into, void *from, size_t item_size) {
    /* They are copied in and out, since C does not let one VEC's type stand for another's. */
    VEC(char) all, part;
    memcpy(&all, into, sizeof all);
    memcpy(&part, from, sizeof part);
    if (!part.count)
        return NULL;
    if (import->may_take && !all.items) {
        memcpy(into, &part, sizeof part);
        memset(from, 0, sizeof part);
        return part.items;
    }
    if (all.count + part.count > all.capacity)
        all.items = vec_grow(all.items, &all.capacity, all.count + part.count, item_size);
    void *first = memcpy(all.items + all.count * item_size, part.items, part.count * item_size);
    all.count += part.count;
    memcpy(into, &all, sizeof all);
    return first;
}
