/* The tables of pseudonyms. */
#include "reports/anonymize/scrubber.h"

#include "reports/anonymize/vocabulary.h"

static const char *const PREFIXES[ALIAS_KIND_COUNT] = {"host-", "user-",    "name-", "class-",
                                                       "path-", "address-", "id-",   "word-"};

Scrubber scrubber_create(void) {
    return (Scrubber){.vocabulary = vocabulary_load()};
}

static void aliases_free(Aliases *aliases) {
    names_free(&aliases->texts);
    vec_free(&aliases->alias_of);
}

void scrubber_free(Scrubber *scrubber) {
    names_free(&scrubber->vocabulary);
    aliases_free(&scrubber->known);
    aliases_free(&scrubber->met);
}

static Slice alias_in(Scrubber *scrubber, Aliases *aliases, AliasKind kind, Slice text) {
    Name name = names_add(&aliases->texts, text);
    if (name && !name_table_get(&aliases->alias_of, name))
        name_table_set(
            &aliases->alias_of, name,
            names_printf(&aliases->texts, "%s%u", PREFIXES[kind], ++scrubber->counts[kind]));
    return names_slice(&aliases->texts, name_table_get(&aliases->alias_of, name));
}

Slice scrubber_name(Scrubber *scrubber, AliasKind kind, Slice name) {
    scrubber->longest_known = MAX(scrubber->longest_known, name.length);
    return alias_in(scrubber, &scrubber->known, kind, name);
}

Slice scrubber_hide(Scrubber *scrubber, AliasKind kind, Slice text) {
    return alias_in(scrubber, &scrubber->met, kind, text);
}

Slice scrubber_lookup(const Scrubber *scrubber, Slice name) {
    const Aliases *known = &scrubber->known;
    return names_slice(&known->texts,
                       name_table_get(&known->alias_of, names_find(&known->texts, name)));
}

void scrubber_spelling(Scrubber *scrubber, Slice spelling, Slice alias) {
    Aliases *known = &scrubber->known;
    if (!spelling.length || scrubber_lookup(scrubber, spelling).length)
        return;
    scrubber->longest_known = MAX(scrubber->longest_known, spelling.length);
    Name name = names_add(&known->texts, spelling);
    name_table_set(&known->alias_of, name, names_add(&known->texts, alias));
}

bool scrubber_is_plain(const Scrubber *scrubber, Slice name) {
    for (size_t i = 0; i < name.length; i++)
        if (!is_token_byte(name.data[i]))
            return false;
    return token_is_public(&scrubber->vocabulary, name);
}
