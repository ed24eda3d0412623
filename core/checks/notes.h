/* Lets what a parser knows about its scheduler explain, or weaken, what the checks found. */
#pragma once

#include "core/checks/check.h"

/* A `note` with a check gives its cause, text and lines to that check's findings on its job (and
 * run), or without a job to those on its node or GPU that start at or after it. Every key that it
 * names must match. With doubt, it makes them suspected.
 * A `coverage` event lowers a check's coverage; with doubt, it makes all its findings suspected. */
void notes_apply(Checker *checker);
