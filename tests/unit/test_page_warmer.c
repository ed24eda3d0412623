#include "core/base/page_warmer.h"
#include "tests/support/scene.h"

enum { ITEMS = 5 << 20 };

static void an_array_keeps_its_items_while_it_moves(void **unused) {
    VEC(uint64_t) numbers = {0};
    PageWarmer warmer = {0};
    for (uint64_t i = 0; i < ITEMS; i++) {
        vec_push(&numbers, ~i);
        vec_warm(&numbers, &warmer);
    }
    page_warmer_finish(&warmer);
    assert_in_range(warmer.reached, ITEMS * sizeof(uint64_t), numbers.capacity * sizeof(uint64_t));
    size_t wrong = 0;
    for (uint64_t i = 0; i < ITEMS; i++)
        wrong += numbers.items[i] != ~i;
    assert_int_equal(wrong, 0);
    vec_free(&numbers);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_array_keeps_its_items_while_it_moves)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
