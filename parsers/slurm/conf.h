/* slurm.conf, gres.conf and cgroup.conf. Keys are in any case, and a backslash continues a line. */
#pragma once

#include "parsers/slurm/values.h"

typedef struct Conf {
    Site *site;
    Ref ref;
    Text line;
    Text node_defaults, partition_defaults;
    NameTable nodes_of_set; /* This has the hostlist of each NodeSet. */
} Conf;

/* conf.c */
bool conf_mentions(Slice value, const char *word);
/* Suspension leaves a job its GPUs, so only cancelling or requeueing frees any. */
bool conf_mode_keeps_gpus(Slice mode);

/* conf_options.c: each takes one Key=value. */
void conf_read_option(Conf *conf, Slice key, Slice value);
/* This is for any line, since nodes and partitions have such settings too. */
void conf_note_unmodelled(Conf *conf, Slice key, Slice value);
/* The file may hold settings, so it matters whether it is among the inputs. */
void conf_note_include(Conf *conf, Slice path);
