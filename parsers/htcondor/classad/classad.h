/* HTCondor's expression language: a parser and an evaluator.
 *
 * Besides the language's own UNDEFINED and ERROR there is UNKNOWN: the answer depends on something
 * that is not here, such as the clock, a function that is not built, an attribute that was not
 * collected, or more work than the limits allow. Any text is safe to parse and any tree to
 * evaluate. Trees, ads and values live in the arena that was passed in, and copy the text that they
 * need. */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"
#include "core/base/text.h"

enum {
    CLASSAD_MAX_TEXT = 1 << 20, /* This is in bytes, for one expression. */
    CLASSAD_MAX_DEPTH = 400,    /* This limits both nesting and evaluation. */
    CLASSAD_MAX_WORK = 200000,  /* This counts one evaluation's steps and new bytes. */
};

typedef struct Expr Expr;

typedef struct Attribute {
    Slice name;
    const Expr *value; /* This is NULL if the value is unknown. */
} Attribute;

typedef struct Ad {
    const Attribute *attributes; /* These are in the order that classad_make gives. */
    size_t count;
    const struct Ad *base;        /* This has the attributes that the ad lacks; or NULL. */
    bool (*may_omit)(Slice name); /* This says whether the real ad might have it; or NULL. */
} Ad;

typedef enum ValueType {
    VALUE_UNKNOWN,
    VALUE_ERROR,
    VALUE_UNDEFINED,
    VALUE_BOOL,
    VALUE_INT,
    VALUE_REAL,
    VALUE_STRING,
    VALUE_LIST,
    VALUE_AD,
} ValueType;

typedef struct Value {
    ValueType type;
    union {
        int64_t integer; /* A boolean is here too, as 0 or 1. */
        double real;
        Slice string;
        struct {
            const struct Value *items;
            size_t count;
        } list;
        const struct Scope *scope;
    };
} Value;

/* A failure sets the error and gives NULL. */
const Expr *classad_parse(Arena *arena, Slice text, Error *error);
/* This gives the ad of an expression such as [ a = 1; b = 2 ], or NULL for any other. */
const Ad *classad_literal(const Expr *expr);
/* Names compare without case; of two equal ones the later wins. */
Ad *classad_make(Arena *arena, const Attribute *attributes, size_t count);
/* This gives NULL if neither the ad nor its bases have the name. */
const Attribute *classad_find(const Ad *ad, Slice name);

/* Either ad may be NULL; a NULL expression is unknown. */
Value classad_eval(Arena *arena, const Expr *expr, const Ad *my, const Ad *target);
Value classad_eval_attribute(Arena *arena, const char *name, const Ad *my, const Ad *target);
/* Booleans count as 0 and 1. */
bool classad_number(Value value, double *number);
/* This prints as HTCondor does, with "unknown" for UNKNOWN and "[...]" for an ad. */
void classad_print(Text *text, Value value);
void classad_print_string(Text *text, Slice string);

/* This takes the next word that could name an attribute, without parsing the expression. */
bool classad_take_name(Slice *cursor, Slice *name);
int classad_compare_names(Slice a, Slice b);
