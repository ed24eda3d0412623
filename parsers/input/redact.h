/* Takes what may be secret out of Kubernetes' objects before their text is kept or quoted: the
 * environment of containers, the data of Secrets and ConfigMaps, tokens, and the annotations and
 * patches that repeat them. Each such value becomes null, in JSON and YAML alike.
 *
 * It never adds or drops a newline, so line numbers stay. It does not touch a container's command
 * or arguments. */
#pragma once

#include "core/base/text.h"

/* All zero is ready for the first line of a file. */
typedef struct Redactor {
    size_t open_brackets; /* A JSON value is being left out. */
    bool in_yaml_value, has_seen_object;
    size_t key_indent;
} Redactor;

/* `head` is the first block of a file. */
bool head_may_hold_secrets(Slice head);
void redactor_add(Redactor *redactor, Text *out, Slice lines);
