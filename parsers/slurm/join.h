/* Parser.join for Slurm. */
#pragma once

#include "parsers/parser.h"

void slurm_join(void *all_facts, void *facts, const Import *import);
