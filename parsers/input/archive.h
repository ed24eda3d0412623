/* The members of tar and zip files, as inputs of their own, named ARCHIVE/MEMBER.
 *
 * An archive is read once, and nothing is written to disk. Its members are kept in memory, packed
 * with zstd's fastest level, because the loader reads them several times and in its own order. */
#pragma once

#include "parsers/input/input.h"

/* If the last input is an archive, puts its members in its place. `size` is its size in bytes.
 * Fails only past a limit: a damaged archive gives what can be read, and an input that is cut. */
bool inputs_expand_last(Inputs *inputs, uint64_t size, Error *error);
