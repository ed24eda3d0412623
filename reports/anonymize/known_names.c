#include "reports/anonymize/known_names.h"

enum { SHORTEST_SERIAL = 8 };

typedef struct KnownNames {
    Names seen[ROLE_COUNT]; /* in order of first mention */
    Names serials;          /* the 9f2c41d0 of GPU-9f2c41d0, which logs also write alone */
    Map counted;            /* by key and Name */
} KnownNames;

static void count_item(KnownNames *known, Role role, Slice item) {
    Slice host, id = item;
    if ((role == ROLE_GPU || role == ROLE_PLACE) && gpu_cut_host(item, &host, &id))
        names_add(&known->seen[ROLE_HOST], host);
    else
        names_add(&known->seen[role], item);
    if (role == ROLE_GPU && slice_take(&id, "GPU-") && id.length >= SHORTEST_SERIAL)
        names_add(&known->serials, id);
}

static void count_field(KnownNames *known, const Names *names, const Field *field,
                        const Name *value) {
    if (field->role == ROLE_TEXT || !value || !*value ||
        (*map_slot(&known->counted, map_key((uint32_t)(field->key - EVENT_KEYS), *value)))++)
        return;
    Slice rest = names_slice(names, *value), item;
    if (field->key->type == KEY_NAME)
        count_item(known, field->role, rest);
    else
        while (slice_take_field(&rest, ',', &item))
            count_item(known, field->role, field_subject(field, item));
}

static int compare_naturally(const void *left, const void *right) {
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* Numbered in their own order, so that the nodes and the findings keep theirs. */
static void teach_hosts(Scrubber *scrubber, KnownNames *known) {
    Names *hosts = &known->seen[ROLE_HOST];
    NAMES_EACH_TEXT (place, &known->seen[ROLE_PLACE])
        if (!names_find(&known->seen[ROLE_GPU], slice_of(*place)))
            names_add_string(hosts, *place);
    VEC(const char *) sorted = {0};
    NAMES_EACH_TEXT (host, hosts)
        vec_push(&sorted, *host);
    vec_sort(&sorted, compare_naturally);
    VEC_EACH (host, &sorted)
        scrubber_name(scrubber, ALIAS_HOST, slice_of(*host));
    vec_free(&sorted);
}

/* gpu01.example.org is gpu01 too, and alice@example.org is alice. */
static void teach_short_forms(Scrubber *scrubber, const Names *names, const char *separator) {
    Slice first;
    NAMES_EACH_TEXT (name, names)
        if (slice_cut(slice_of(*name), separator, &first, NULL) && !is_digit(**name))
            scrubber_spelling(scrubber, first, scrubber_lookup(scrubber, slice_of(*name)));
}

static void teach(Scrubber *scrubber, KnownNames *known) {
    teach_hosts(scrubber, known);
    NAMES_EACH_TEXT (user, &known->seen[ROLE_USER])
        scrubber_name(scrubber, ALIAS_USER, slice_of(*user));
    teach_short_forms(scrubber, &known->seen[ROLE_HOST], ".");
    teach_short_forms(scrubber, &known->seen[ROLE_USER], "@");
    NAMES_EACH_TEXT (name, &known->seen[ROLE_NAME])
        scrubber_name(scrubber, ALIAS_NAME, slice_of(*name));
    NAMES_EACH_TEXT (serial, &known->serials)
        scrubber_name(scrubber, ALIAS_ID, slice_of(*serial));
    NAMES_EACH_TEXT (type, &known->seen[ROLE_TYPE])
        scrubber_spelling(scrubber, slice_of(*type), slice_of(*type));
    NAMES_EACH_TEXT (job_class, &known->seen[ROLE_CLASS])
        if (!scrubber_is_plain(scrubber, slice_of(*job_class)))
            scrubber_name(scrubber, ALIAS_CLASS, slice_of(*job_class));
}

/* A job whose id is USER/NAME, as a pod's is, goes by both of those pseudonyms. */
static void teach_job_ids(Scrubber *scrubber, const History *history) {
    Text alias = {0};
    VEC_EACH (event, &history->events) {
        Slice id = names_slice(history->names, event->job), user, name;
        if (event->kind != EVENT_SUBMIT || !slice_cut(id, "/", &user, &name) ||
            !slice_equal(user, names_slice(history->names, event->request->user)))
            continue;
        alias.count = 0;
        text_add(&alias, scrubber_name(scrubber, ALIAS_USER, user));
        text_add_char(&alias, '/');
        text_add(&alias, scrubber_name(scrubber, ALIAS_NAME, name));
        scrubber_spelling(scrubber, id, text_slice(&alias));
    }
    vec_free(&alias);
}

void scrubber_learn_names(Scrubber *scrubber, const History *history, const Fields *fields,
                          Names *gpus) {
    KnownNames known = {0};
    VEC_EACH (event, &history->events)
        VEC_EACH (field, &fields[event->kind])
            count_field(&known, history->names, field, field_in(field, event));
    teach(scrubber, &known);
    teach_job_ids(scrubber, history);
    *gpus = known.seen[ROLE_GPU];
    for (int role = 0; role < ROLE_COUNT; role++)
        if (role != ROLE_GPU)
            names_free(&known.seen[role]);
    names_free(&known.serials);
    map_free(&known.counted);
}
