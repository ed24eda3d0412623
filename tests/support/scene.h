/* A history read from native log text, for the unit tests. */
#pragma once

#include "core/base/text.h"
#include "parsers/input/load.h"

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Points into itself, so it stays where it was loaded. */
typedef struct Scene {
    Names names;
    Inputs inputs;
    History history;
} Scene;

/* Fails the test on any malformed line. The text must outlive the scene. */
void scene_load(Scene *scene, Slice log);
void scene_free(Scene *scene);

/* A number from 0 up to `limit`. The same state gives the same ones on every system. */
static inline int random_below(uint64_t *state, int limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 33) % (uint64_t)limit);
}
