#include "case/settings.h"

#include "case/wording.h"

bool setting_is(const Setting *setting, const char *names) {
    for (Slice rest = slice_of(names), name; slice_take_word(&rest, &name);)
        if (slice_is(name, setting->name))
            return true;
    return false;
}

const char *settings_get(const Settings *settings, const char *name) {
    const char *value = NULL;
    VEC_EACH (setting, settings)
        if (setting_is(setting, name))
            value = setting->value;
    return value;
}

void settings_add_words(Text *text, const Settings *settings, const char *names) {
    VEC_EACH (setting, settings)
        if (setting_is(setting, names)) {
            text_printf(text, "--%s ", setting->name);
            text_add_shell_word(text, setting->value);
            text_add_char(text, ' ');
        }
}
