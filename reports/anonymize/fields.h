/* The fields of an event that hold names, and what kind of name each holds. */
#pragma once

#include "core/model/event_keys.h"

typedef enum Role {
    ROLE_TEXT, /* ids and sentences; any key that is not known to be something else */
    ROLE_TERM, /* usually one of leasetrace's own, which a job of the same name must not change */
    ROLE_HOST,
    ROLE_GPU,   /* ID or HOST/ID */
    ROLE_PLACE, /* either of the two */
    ROLE_USER,
    ROLE_NAME,
    ROLE_CLASS,
    ROLE_TYPE,
    ROLE_COUNT
} Role;

typedef struct Field {
    const EventKey *key;
    Role role;
    bool weighted; /* its items may end in :NUMBER */
} Field;

typedef VEC(Field) Fields;

/* For vec_free. */
Fields fields_of(EventKind kind);
/* NULL if the event has no detail for it to be in. */
const Name *field_in(const Field *field, const Event *event);
/* The item without its :NUMBER. */
Slice field_subject(const Field *field, Slice item);
/* False for a GPU that is written without its host. */
bool gpu_cut_host(Slice key, Slice *host, Slice *id);
