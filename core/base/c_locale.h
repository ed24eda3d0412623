/* A program that uses the library may have set any locale, and logs are in none. */
#pragma once

#include <locale.h>

/* The C library keeps one object for this locale, so nothing is allocated or has to be freed. */
static inline locale_t c_locale(void) {
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}
