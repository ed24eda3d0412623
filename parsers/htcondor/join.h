/* Parser.join for HTCondor. */
#pragma once

#include "parsers/parser.h"

void condor_join(void *all_facts, void *facts, const Import *import);
