/* This tells pools apart by the collectors that their slot ads name. Jobs flock from pool to pool
 * and are told apart by their schedds, so several pools can be one history as long as their
 * startds have different names. */
#include "parsers/htcondor/pool.h"

#include <ctype.h>

/* One collector goes by many spellings, such as cm, CM.example.org and cm:9618?sock=collector2. An
 * address cannot be compared with a name, so it gives nothing. */
static Slice short_name(Slice collector) {
    size_t length = 0;
    while (length < collector.length && !strchr(".:?", collector.data[length]))
        length++;
    bool is_name = length && isalpha((uint8_t)collector.data[0]);
    return slice_first(collector, is_name ? length : 0);
}

Name condor_collector_list(Condor *condor, Slice text) {
    Text *list = &condor->text;
    list->count = 0;
    for (Slice part, word; slice_take_field(&text, ',', &part);)
        while (slice_take_word(&part, &word))
            if (short_name(word).length)
                text_add_item(list, short_name(word));
    VEC_EACH (c, list)
        *c = (char)tolower((uint8_t)*c);
    return names_add(condor->names, text_slice(list));
}

bool collectors_differ(Names *names, Name a, Name b) {
    if (!a || !b || a == b)
        return false;
    NAME_EACH (collector, names_list(names, a))
        if (names_list_has(names, b, *collector))
            return false;
    return true;
}

void startd_note_pool(Condor *condor, Startd *startd, Name collectors, Ref ref) {
    if (!startd->collectors) {
        startd->collectors = collectors;
        startd->collectors_ref = ref;
    } else if (collectors_differ(condor->names, startd->collectors, collectors)) {
        condor->rival_pools[0] = startd->collectors;
        condor->rival_pool_refs[0] = startd->collectors_ref;
        condor->rival_pools[1] = collectors;
        condor->rival_pool_refs[1] = ref;
    }
}

bool pool_tell_pools_apart(Pool *pool) {
    const Condor *condor = pool->condor;
    for (size_t i = 0; i < COUNT_OF(condor->rival_pools) && condor->rival_pools[i]; i++)
        reconciler_name_cluster(pool->reconciler, condor->rival_pools[i],
                                condor->rival_pool_refs[i]);
    Name first = NO_NAME;
    VEC_EACH (startd, &condor->startds) {
        first = first ? first : startd->collectors;
        if (!collectors_differ(pool->names, first, startd->collectors))
            continue;
        emit_coverage(pool->reconciler, FREE_GPU_CHECKS, "partial", true,
                      "the slot ads are of two pools, with the collectors %s and %s, and a job of "
                      "one may have no right to the other's GPUs; give one pool's files at a time",
                      names_text(pool->names, first), names_text(pool->names, startd->collectors));
        break;
    }
    return !pool->reconciler->failure;
}
