/* The spellings of sizes, counts and hosts that batch systems have in common. */
#pragma once

#include "core/base/names.h"
#include "core/base/text.h"
#include "parsers/input/format.h"

/* More than any job or node has of anything that is counted. */
enum { MAX_COUNT = 1 << 20 };

/* 16gb, 12.27M, 788 MiB or 2 Gbytes in KiB; a bare number is `bare_kb` KiB each. NAN otherwise. */
double field_size_kb(Slice text, double bare_kb);
/* [[HH:]MM:]SS in seconds, or NAN. */
double field_seconds(Slice text);
/* A number that is not negative, or NAN. */
double field_number(Slice text);
/* A whole number up to MAX_COUNT, or UNKNOWN_COUNT. */
int32_t field_count(Slice text);
/* Epoch seconds; NO_STAMP for 0, which means never, and for anything else. */
Stamp field_epoch(Slice text);

/* Whole MiB, rounded down; 0 if unknown. */
static inline int32_t mb_of_kb(double kb) {
    return kb >= 0 && kb / 1024 < INT32_MAX ? (int32_t)(kb / 1024) : 0;
}

/* Fills at most `most` trimmed fields, and returns how many the line has. */
size_t fields_split(Slice line, char separator, Slice *fields, size_t most);
/* How many of the first `lines` lines pass the test. */
size_t head_count(Slice head, size_t lines, bool (*test)(Slice line));

/* Distinct hosts in order of first mention, with what a run has on each. All zero is empty. */
typedef struct HostShare {
    Name host;
    int32_t gpus, cpus;
    double mem_kb;
} HostShare;

typedef struct Hosts {
    VEC(HostShare) shares;
    NameTable index_of_host; /* stale entries are told by looking at the share */
    Text text;
} Hosts;

/* NULL for a name that cannot stand in a list of nodes. Valid until the next call. */
HostShare *hosts_add(Hosts *hosts, Names *names, Slice host);
/* The list for Detail.nodes: NODE:GPUS with `counted`, and bare names without. */
Name hosts_list(Hosts *hosts, Names *names, bool counted);
void hosts_free(Hosts *hosts);

/* Appends NODE/ID to a list; false if either is empty or would break the list. */
bool gpu_list_add(Text *list, Slice node, Slice id);
/* The same list in a fixed order, so that two spellings of one placement are equal. */
Name gpu_list_name(Text *list, Names *names, bool keep_repeats);
