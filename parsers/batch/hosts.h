/* The hosts and GPUs of a run, as the lists that events carry. Names are taken as they are written:
 * nothing here knows whether two of them mean one host. */
#pragma once

#include "core/base/names.h"
#include "core/base/text.h"

/* Distinct hosts in order of first mention, with what a run has on each. All zero is empty. */
typedef struct HostShare {
    Name host;
    int32_t gpus, cpus;
    double mem_kb;
} HostShare;

typedef struct Hosts {
    VEC(HostShare) shares;
    NameTable index_of_host; /* An entry is stale unless its share has that host. */
    Text text;
} Hosts;

/* NULL for a name that cannot stand in a list of nodes. Valid until the next call. */
HostShare *hosts_add(Hosts *hosts, Names *names, Slice host);
/* The list for Detail.nodes: NODE:GPUS with `counted`, and bare names without. */
Name hosts_list(Hosts *hosts, Names *names, bool counted);
/* The list for JobFact.slots, from each host's `cpus`. */
Name hosts_slots(Hosts *hosts, Names *names);
void hosts_free(Hosts *hosts);

/* Appends NODE/ID to a list; false if either is empty or would break the list. */
bool gpu_list_add(Text *list, Slice node, Slice id);
/* The same list in a fixed order, so that two spellings of one placement are equal. */
Name gpu_list_name(Text *list, Names *names, bool keep_repeats);
