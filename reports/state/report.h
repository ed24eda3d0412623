/* The cluster and its queue at one moment, for `state` and for `debug`. */
#pragma once

#include "core/base/json_writer.h"
#include "core/model/cluster.h"
#include "reports/terminal.h"

typedef struct StateReport {
    const Cluster *cluster; /* with `now` set to the moment */
    const char *node, *gpu; /* only these, and then no queue; or NULL */
    const char *caveat;     /* why the moment is not well covered, or NULL */
    bool all;               /* as text: every row, however many */
    const char *how_to_see_all;
} StateReport;

/* Whether the cluster has the node and the GPU that were asked for. */
bool state_has_place(const StateReport *report);
bool state_shows_node(const StateReport *report, const Node *node);

void state_text(const StateReport *report, const Terminal *terminal);
void state_queue_text(const StateReport *report, const Terminal *terminal);
/* These write the keys into the object that is open. */
void state_json(const StateReport *report, JsonWriter *json);
void state_queue_json(const StateReport *report, JsonWriter *json);
