/* The plain values of Kubernetes' objects: times, quantities, labels and the names of resources. */
#pragma once

#include "core/base/names.h"
#include "core/base/text.h"
#include "core/base/timestamp.h"
#include "parsers/input/dom.h"

/* It gives 0 for anything but a time after 1970, which stands for "never". */
Time object_time(Dom value);

/* It reads 500m, 40Gi, 1e3 and the like, and gives NAN for anything else. */
double resource_quantity(Slice text);
/* It takes a string or a number, and gives 0 if there is neither. */
double resource_amount(Dom value);
/* It rounds down, and keeps the result within what a count can be. */
int32_t whole_amount(double amount);

bool resource_is_gpu(Slice name);
/* DRA also hands out network cards and channels, whose drivers and classes have other names. */
bool driver_is_for_gpus(Slice name);

/* It writes each label as a newline and KEY=VALUE, and ends with a newline. */
Name labels_read(Names *names, Text *scratch, Dom labels);
bool labels_find(Slice labels, Slice key, Slice *value);

/* It appends the text as one field, with _ for any of the characters that part our fields. */
void text_add_field(Text *text, Slice field, char separator);
