/* The words that give nothing away: those of the schedulers and of leasetrace's own messages.
 * words.txt lists them. */
#pragma once

#include "core/base/names.h"

/* In lower case. names_free must follow. */
Names vocabulary_load(void);

/* A token is a run of these. Bytes beyond ASCII count as letters, and are in no word. */
static inline bool is_token_byte(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (uint8_t)c >= 0x80;
}

/* True for a word, words run together as in NodeList, a number with its unit, or part of a time. */
bool token_is_public(const Names *vocabulary, Slice token);
