/* Tells clusters apart where each job's id ends in the name of its server.
 *
 * The name is that of the server which took the job, and a job may move to another. So two names
 * are two clusters only if no file has both. Their ids cannot be confused, so they are refused only
 * if they have a node's name in common. */
#include "parsers/batch/batch_internal.h"

static const Caveat OTHER_SERVER = {
    "other-server",
    "it is another server's job, and two clusters may each have a node of this name"};

typedef struct Servers {
    Batch *batch;
    Names *names;
    Map in_source;       /* It has each pair of a source and a server that the source names. */
    Map facts_of_server; /* It counts them. */
    Map first_on_host;   /* This is the index of a fact, plus 1. */
    Map is_shared;       /* It has the hosts on which jobs of two servers ran. */
    Map are_tested;      /* It has pairs of servers. */
    Name commonest;
} Servers;

static Slice server_text(const Names *names, const JobFact *fact) {
    Slice rest = names_slice(names, fact->job), number;
    slice_take_field(&rest, '.', &number);
    return rest;
}

static Name server_of(Names *names, const JobFact *fact) {
    return names_add(names, server_text(names, fact));
}

/* One of the two may lack the domain, or the whole name. */
static bool are_same_server(Slice a, Slice b) {
    Slice shorter = a.length < b.length ? a : b, longer = a.length < b.length ? b : a;
    Slice rest = slice_from(longer, shorter.length);
    return !shorter.length || (slice_equal(slice_first(longer, shorter.length), shorter) &&
                               (!rest.length || rest.data[0] == '.'));
}

static bool has_one_server(const Batch *batch, const Names *names) {
    Slice first = {0};
    VEC_EACH (stored, &batch->facts) {
        Slice server = server_text(names, &stored->fact);
        first = first.length ? first : server;
        if (server.length && !slice_equal(server, first))
            return false;
    }
    return true;
}

static void count_servers(Servers *servers) {
    VEC_EACH (stored, &servers->batch->facts) {
        Name server = server_of(servers->names, &stored->fact);
        *map_slot(&servers->in_source, map_key(stored->fact.ref.source, server)) = 1;
        uint32_t count = ++*map_slot(&servers->facts_of_server, server);
        uint32_t most = map_get(&servers->facts_of_server, servers->commonest);
        /* A tie goes by name, so that the order of the files does not matter. */
        if (count > most ||
            (count == most && strcmp(names_text(servers->names, server),
                                     names_text(servers->names, servers->commonest)) < 0))
            servers->commonest = server;
    }
}

static void refuse_unless_linked(Servers *servers, Reconciler *reconciler, const JobFact *first,
                                 const JobFact *second) {
    Name one = server_of(servers->names, first), other = server_of(servers->names, second);
    if ((*map_slot(&servers->are_tested, map_key(one, other)))++)
        return;
    for (uint32_t source = 1; source <= reconciler->history->sources.count; source++)
        if (map_get(&servers->in_source, map_key(source, one)) &&
            map_get(&servers->in_source, map_key(source, other)))
            return;
    reconciler_name_cluster(reconciler, one, first->ref);
    reconciler_name_cluster(reconciler, other, second->ref);
}

static Name host_of(Names *names, Name item) {
    Slice host = names_slice(names, item);
    slice_cut(host, ":", &host, NULL);
    return names_add(names, host);
}

static void find_shared_hosts(Servers *servers, Reconciler *reconciler) {
    Names *names = servers->names;
    const StoredFact *facts = servers->batch->facts.items;
    VEC_EACH (stored, &servers->batch->facts) {
        NameList hosts = names_list(names, stored->fact.placement.nodes);
        for (size_t i = 0; i < hosts.count && !reconciler->failure; i++) {
            Name host = host_of(names, hosts.items[i]);
            uint32_t *entry = map_slot(&servers->first_on_host, host);
            *entry = *entry ? *entry : (uint32_t)(stored - facts) + 1;
            const JobFact *first = &facts[*entry - 1].fact;
            if (are_same_server(server_text(names, first), server_text(names, &stored->fact)))
                continue;
            *map_slot(&servers->is_shared, host) = 1;
            refuse_unless_linked(servers, reconciler, first, &stored->fact);
        }
    }
}

static void doubt_visitors(Servers *servers) {
    Names *names = servers->names;
    VEC_EACH (stored, &servers->batch->facts) {
        JobFact *fact = &stored->fact;
        if (fact->caveat ||
            are_same_server(server_text(names, fact), names_slice(names, servers->commonest)))
            continue;
        NameList hosts = names_list(names, fact->placement.nodes);
        for (size_t i = 0; i < hosts.count; i++)
            if (map_get(&servers->is_shared, host_of(names, hosts.items[i])))
                fact->caveat = &OTHER_SERVER;
    }
}

void batch_tell_servers_apart(Batch *batch, Reconciler *reconciler) {
    if (has_one_server(batch, reconciler->names))
        return;
    Servers servers = {batch, reconciler->names};
    count_servers(&servers);
    find_shared_hosts(&servers, reconciler);
    doubt_visitors(&servers);
    map_free(&servers.in_source);
    map_free(&servers.facts_of_server);
    map_free(&servers.first_on_host);
    map_free(&servers.is_shared);
    map_free(&servers.are_tested);
}
