#include "reports/anonymize/anonymizer.h"

#include "reports/anonymize/known_names.h"

struct Anonymizer {
    Names *names;
    Scrubber scrubber;
    Fields fields[EVENT_KIND_COUNT];
    Names bare_gpus;
    Map rewritten; /* by key and Name */
    Text text;
    EventSink next;
};

static void add_place(Anonymizer *anonymizer, Role role, Slice place) {
    Scrubber *scrubber = &anonymizer->scrubber;
    Slice host, id = place;
    if (role != ROLE_HOST && gpu_cut_host(place, &host, &id)) {
        text_add(&anonymizer->text, scrubber_name(scrubber, ALIAS_HOST, host));
        text_add_char(&anonymizer->text, '/');
        scrub_sentence(scrubber, &anonymizer->text, id);
    } else if (role == ROLE_GPU ||
               (role == ROLE_PLACE && names_find(&anonymizer->bare_gpus, place))) {
        scrub_sentence(scrubber, &anonymizer->text, place);
    } else {
        text_add(&anonymizer->text, scrubber_name(scrubber, ALIAS_HOST, place));
    }
}

static void add_item(Anonymizer *anonymizer, Role role, Slice item) {
    Scrubber *scrubber = &anonymizer->scrubber;
    Slice known = scrubber_lookup(scrubber, item);
    if (role == ROLE_HOST || role == ROLE_GPU || role == ROLE_PLACE)
        add_place(anonymizer, role, item);
    else if (role == ROLE_USER || role == ROLE_NAME)
        text_add(&anonymizer->text,
                 scrubber_name(scrubber, role == ROLE_USER ? ALIAS_USER : ALIAS_NAME, item));
    else if (role == ROLE_TERM && names_find(&scrubber->vocabulary, item))
        text_add(&anonymizer->text, item);
    else if ((role == ROLE_CLASS || role == ROLE_TYPE) && known.length)
        text_add(&anonymizer->text, known);
    else
        scrub_sentence(scrubber, &anonymizer->text, item);
}

static void add_list(Anonymizer *anonymizer, const Field *field, Slice list) {
    for (Slice item; slice_take_field(&list, ',', &item);) {
        Slice subject = field_subject(field, item);
        add_item(anonymizer, field->role, subject);
        text_add(&anonymizer->text, slice_from(item, subject.length));
        text_add_string(&anonymizer->text, list.length ? "," : "");
    }
}

static Name rewrite(Anonymizer *anonymizer, const Field *field, Name value) {
    uint32_t *result =
        map_slot(&anonymizer->rewritten, map_key((uint32_t)(field->key - EVENT_KEYS), value));
    if (*result)
        return *result;
    anonymizer->text.count = 0;
    if (field->key->type == KEY_LIST)
        add_list(anonymizer, field, names_slice(anonymizer->names, value));
    else
        add_item(anonymizer, field->role, names_slice(anonymizer->names, value));
    return *result = names_add(anonymizer->names, text_slice(&anonymizer->text));
}

/* Requests and details are shared between events, so the event is given these copies. */
static void rewrite_event(Anonymizer *anonymizer, Event *event, Request *request, Detail *detail) {
    if (event->kind == EVENT_SUBMIT) {
        *request = *event->request;
        event->request = request;
    }
    if (event->detail) {
        *detail = *event->detail;
        event->detail = detail;
    }
    VEC_EACH (field, &anonymizer->fields[event->kind]) {
        Name *value = (Name *)field_in(field, event);
        if (value && *value)
            *value = rewrite(anonymizer, field, *value);
    }
}

static void pass_on(void *context, const Event *event) {
    Anonymizer *anonymizer = context;
    Event copy = *event;
    Request request;
    Detail detail;
    rewrite_event(anonymizer, &copy, &request, &detail);
    if (anonymizer->next.accept)
        anonymizer->next.accept(anonymizer->next.context, &copy);
}

EventSink anonymizer_sink(Anonymizer *anonymizer, EventSink next) {
    if (!anonymizer)
        return next;
    anonymizer->next = next;
    return (EventSink){pass_on, anonymizer};
}

Anonymizer *anonymizer_create(const History *history) {
    Anonymizer *anonymizer = xcalloc(1, sizeof *anonymizer);
    anonymizer->names = history->names;
    anonymizer->scrubber = scrubber_create();
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
        anonymizer->fields[kind] = fields_of(kind);
    scrubber_learn_names(&anonymizer->scrubber, history, anonymizer->fields,
                         &anonymizer->bare_gpus);
    /* Numbers the ids too, so that theirs do not depend on which part of the history is written. */
    history_play(history, anonymizer_sink(anonymizer, (EventSink){0}));
    return anonymizer;
}

void anonymizer_destroy(Anonymizer *anonymizer) {
    if (!anonymizer)
        return;
    scrubber_free(&anonymizer->scrubber);
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
        vec_free(&anonymizer->fields[kind]);
    names_free(&anonymizer->bare_gpus);
    map_free(&anonymizer->rewritten);
    vec_free(&anonymizer->text);
    free(anonymizer);
}

/* `text` may be NULL. */
static const char *scrubbed(Anonymizer *anonymizer, Arena *arena, const char *text,
                            void (*scrub)(Scrubber *, Text *, Slice)) {
    if (!text)
        return NULL;
    anonymizer->text.count = 0;
    scrub(&anonymizer->scrubber, &anonymizer->text, slice_of(text));
    return arena_string(arena, text_string(&anonymizer->text), anonymizer->text.count);
}

/* The folder is replaced whole. The file's own name shows which daemon wrote it, so it is kept. */
static void scrub_source_path(Scrubber *scrubber, Text *out, Slice path) {
    Slice folder, file = path;
    if (slice_cut_last(path, '/', &folder, &file)) {
        text_add(out, scrubber_hide(scrubber, ALIAS_PATH, folder));
        text_add_char(out, '/');
    }
    scrub_log_line(scrubber, out, file);
}

void anonymize_history(Anonymizer *anonymizer, History *history) {
    Arena *arena = &history->arena;
    VEC_EACH (event, &history->events)
        rewrite_event(anonymizer, event,
                      event->kind == EVENT_SUBMIT ? arena_new(arena, Request) : NULL,
                      event->detail ? arena_new(arena, Detail) : NULL);
    VEC_EACH (source, &history->sources) {
        source->path = scrubbed(anonymizer, arena, source->path, scrub_source_path);
        source->problem = scrubbed(anonymizer, arena, source->problem, scrub_sentence);
        if (source->format_text)
            source->format = scrubbed(anonymizer, arena, source->format, scrub_log_line);
        source->format_text = NULL;
    }
    VEC_EACH (warning, &history->warnings)
        *warning = scrubbed(anonymizer, arena, *warning, scrub_sentence);
}

void anonymize_quotes(Anonymizer *anonymizer, Quotes *quotes) {
    VEC_EACH (quote, &quotes->lines)
        quote->text = scrubbed(anonymizer, &quotes->arena, quote->text, scrub_log_line);
}
