/* The cluster at one moment of a case. */
#pragma once

#include "case/case.h"

/* Loads the events that it needs. `caveat` says why the logs cover the moment badly, or is NULL.
 * The result is for cluster_destroy, or NULL after setting the error. */
Cluster *cluster_at(Case *the_case, Time at, const char **caveat, Error *error);
