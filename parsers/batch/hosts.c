/* Builds the lists of hosts and GPUs that a run is placed on; see hosts.h. */
#include "parsers/batch/hosts.h"

static bool is_plain_name(Slice name) {
    for (size_t i = 0; i < name.length; i++)
        if (is_blank(name.data[i]) || name.data[i] == ',' || name.data[i] == '/' || !name.data[i])
            return false;
    return name.length;
}

HostShare *hosts_add(Hosts *hosts, Names *names, Slice host) {
    if (!is_plain_name(host) || memchr(host.data, ':', host.length))
        return NULL;
    Name name = names_add(names, host);
    uint32_t index = name_table_get(&hosts->index_of_host, name);
    if (index >= hosts->shares.count || hosts->shares.items[index].host != name) {
        index = (uint32_t)hosts->shares.count;
        name_table_set(&hosts->index_of_host, name, index);
        vec_push(&hosts->shares, (HostShare){.host = name});
    }
    return &hosts->shares.items[index];
}

Name hosts_list(Hosts *hosts, Names *names, bool counted) {
    hosts->text.count = 0;
    VEC_EACH (share, &hosts->shares) {
        text_add_item(&hosts->text, names_slice(names, share->host));
        if (counted) {
            text_add_char(&hosts->text, ':');
            text_add_int(&hosts->text, share->gpus);
        }
    }
    return names_add(names, text_slice(&hosts->text));
}

Name hosts_slots(Hosts *hosts, Names *names) {
    hosts->text.count = 0;
    VEC_EACH (share, &hosts->shares) {
        text_add_item(&hosts->text, names_slice(names, share->host));
        text_add_char(&hosts->text, ':');
        text_add_int(&hosts->text, share->cpus);
    }
    return names_add(names, text_slice(&hosts->text));
}

void hosts_free(Hosts *hosts) {
    vec_free(&hosts->shares);
    vec_free(&hosts->index_of_host);
    vec_free(&hosts->text);
}

bool gpu_list_add(Text *list, Slice node, Slice id) {
    if (!is_plain_name(node) || !is_plain_name(id))
        return false;
    text_add_item(list, node);
    text_add_char(list, '/');
    text_add(list, id);
    return true;
}

static int compare_keys(const void *a, const void *b, void *names) {
    return strverscmp(names_text(names, *(const Name *)a), names_text(names, *(const Name *)b));
}

Name gpu_list_name(Text *list, Names *names, bool keep_repeats) {
    Name name = names_add(names, text_slice(list));
    NameList keys = names_list(names, name);
    bool in_order = true;
    for (size_t i = 1; i < keys.count && in_order; i++)
        in_order = compare_keys(&keys.items[i - 1], &keys.items[i], names) < 0;
    if (in_order)
        return name;
    Name *sorted = memcpy(xcalloc(keys.count, sizeof(Name)), keys.items, keys.count * sizeof(Name));
    qsort_r(sorted, keys.count, sizeof *sorted, compare_keys, names);
    list->count = 0;
    for (size_t i = 0; i < keys.count; i++)
        if (keep_repeats || i == 0 || sorted[i] != sorted[i - 1])
            text_add_item(list, names_slice(names, sorted[i]));
    free(sorted);
    return names_add(names, text_slice(list));
}
