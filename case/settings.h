/* Named values that say how to read and check a case. A command line and a corpus's case.yaml both
 * give them, under the same names: those of READING_SETTINGS, and strict, only, skip and require.
 */
#pragma once

#include "core/base/text.h"

/* A suggested command needs these again to read the same logs in the same way. */
#define READING_SETTINGS "tz year format columns policy"

typedef struct Setting {
    const char *name, *value; /* a flag's value is "" */
} Setting;

/* In the order given. A name may be repeated. */
typedef VEC(Setting) Settings;

/* `names` are separated by blanks. */
bool setting_is(const Setting *setting, const char *names);
/* The last value given, or NULL. */
const char *settings_get(const Settings *settings, const char *name);
/* Appends "--name value " for each setting that has one of the names, quoted for a shell. */
void settings_add_words(Text *text, const Settings *settings, const char *names);
