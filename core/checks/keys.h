/* Findings have a fixed order and fixed keys. Baselines keep keys, so neither may ever change.
 *
 * A key is made from a finding's identity: its check, subject, place and second, which further
 * sources leave alone. Twins are findings of one identity. They are numbered in the result's order,
 * and the number is the rest of the key. */
#pragma once

#include "core/model/finding.h"

uint64_t finding_identity(const Names *names, const Finding *finding);
uint64_t key_of_twin(uint64_t identity, size_t number);

/* It orders by start, then by content alone, so that the order does not depend on when each was
 * filed. */
int findings_compare(const Names *names, const Finding *a, const Finding *b);
void findings_sort_and_key(Names *names, Finding *findings, size_t count);
