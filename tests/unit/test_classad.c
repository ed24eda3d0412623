/* The ClassAd evaluator against HTCondor's recorded answers, and its own limits. */
#include "parsers/htcondor/classad/classad.h"

#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

static Arena arena;
static Text printed;

static const Expr *parse(Slice text) {
    Error error;
    const Expr *expr = classad_parse(&arena, text, &error);
    if (!expr)
        fail_msg("%.*s: %s", SLICE_ARG(text), error.message);
    return expr;
}

static const char *answer(Slice text, const Ad *my, const Ad *target) {
    printed.count = 0;
    classad_print(&printed, classad_eval(&arena, parse(text), my, target));
    return text_string(&printed);
}

static void agrees_with_htcondor(void **state) {
    FILE *file = fopen("tests/data/classad/answers.tsv", "r");
    assert_non_null(file);
    const Ad *ads[2] = {0};
    size_t rows = 0, wrong = 0;
    for (char line[2000]; fgets(line, sizeof line, file); rows++) {
        Slice text, expected;
        if (rows < 2) {
            ads[rows] = classad_literal(parse(slice_of(line)));
            continue;
        }
        assert_true(slice_cut(slice_trim(slice_of(line)), "\t", &text, &expected));
        const char *got = answer(text, ads[0], ads[1]);
        if (!slice_is(expected, got) && ++wrong)
            print_message("%.*s is %.*s, not %s\n", SLICE_ARG(text), SLICE_ARG(expected), got);
    }
    fclose(file);
    assert_true(rows > 700);
    assert_int_equal(wrong, 0);
}

static bool omits_anything(Slice name) {
    return true;
}

static void says_unknown_and_does_not_guess(void **state) {
    static const char *const CASES[][2] = {
        {"TARGET.Arch == \"X86_64\"", "unknown"},
        {"TARGET.Arch =?= undefined", "unknown"},
        {"isUndefined(Arch)", "unknown"},
        {"Arch ?: 1", "unknown"},
        {"Arch == \"X86_64\" && Machine == \"b\"", "false"},
        {"Arch == \"X86_64\" || Machine == \"a\"", "true"},
        {"Arch == \"X86_64\" && Machine == \"a\"", "unknown"},
        {"time() > 0", "unknown"},
        {"userHome(\"ada\")", "unknown"},
        {"member(1, {Arch})", "unknown"},
        {"countMatches(x, {Arch})", "unknown"},
        {"Loop", "unknown"},
        {"size(Twice)", "unknown"},
        {"regexp(\"(a+)+$\", \"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab\")", "unknown"},
    };
    Ad target = *classad_literal(
        parse(SLICE("[ Machine = \"a\"; Loop = Loop + Loop; Twice = strcat(Twice, Twice) ]")));
    target.may_omit = omits_anything;
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(answer(slice_of(CASES[i][0]), NULL, &target), CASES[i][1]);
    assert_string_equal(answer(SLICE("CurrentTime"), NULL, NULL), "unknown");
}

static void refuses_what_is_not_an_expression(void **state) {
    static const char *const BROKEN[] = {"",    "1 +", "(1",       "\"a",   "{1 2}", "[a 1]",
                                         "1 2", "a.",  "[a = 1 b", "1 ? 2", "1.2.3", "\"a\\"};
    Error error;
    for (size_t i = 0; i < COUNT_OF(BROKEN); i++)
        assert_null(classad_parse(&arena, slice_of(BROKEN[i]), &error));
    for (const char *opener = "(!{"; *opener; opener++) {
        char deep[5000];
        memset(deep, *opener, sizeof deep);
        assert_null(classad_parse(&arena, (Slice){deep, sizeof deep}, &error));
        assert_non_null(strstr(error.message, "nested too deeply"));
    }
}

static int free_all(void **state) {
    arena_free(&arena);
    vec_free(&printed);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_htcondor),
        cmocka_unit_test(says_unknown_and_does_not_guess),
        cmocka_unit_test(refuses_what_is_not_an_expression),
    };
    return cmocka_run_group_tests(tests, NULL, free_all);
}
