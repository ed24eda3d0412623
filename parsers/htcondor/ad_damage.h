/* These recognise an ad that is not whole. The form of `Name = expression` lines has no mark at an
 * ad's beginning, and a paste may lose the one at its end, so its neighbour has to show it. */
#pragma once

#include "parsers/htcondor/record.h"

/* The neighbour is empty if the file has no other ad. */
bool ad_lacks_its_head(const Record *first, const Record *second);
bool ad_lacks_its_tail(const Record *last, const Record *previous);
/* If neither this nor the former is true, the ad may or may not be whole. */
bool ad_shows_its_tail(const Record *last, const Record *previous);
/* This gives the attribute that shows the ad to be two spliced together, or NULL. */
const char *ad_contradiction(const Record *record);
