/* The fuzz targets. Each takes any bytes, and aborts if something that must always hold does not.
 */
#pragma once

#include "core/base/slice.h"

typedef void FuzzTarget(Slice data);

/* Any name that is not a target of its own is a family of parsers, which differ only in seeds. */
FuzzTarget *fuzz_target_named(const char *name);

/* Several files, each below a line "==> NAME <==", as `tail` prints them. They are loaded, judged
 * and quoted. A first file named format.yaml is the format of the others. */
void fuzz_logs(Slice data);

#define MUST(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
