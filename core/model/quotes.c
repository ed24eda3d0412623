#include "core/model/quotes.h"

static int compare_quotes(const void *a, const void *b) {
    Ref left = ((const Quote *)a)->ref, right = ((const Quote *)b)->ref;
    return COMPARE(map_key(left.source, left.line), map_key(right.source, right.line));
}

void quotes_want(Quotes *quotes, Ref ref) {
    if (ref.source)
        vec_push(&quotes->lines, (Quote){ref, NULL});
}

void quotes_want_findings(Quotes *quotes, const Assessment *assessment) {
    VEC_EACH (finding, &assessment->findings)
        for (size_t i = 0; i < finding->evidence_count; i++)
            quotes_want(quotes, finding->evidence[i]);
}

void quotes_settle(Quotes *quotes) {
    vec_sort(&quotes->lines, compare_quotes);
    size_t kept = 0;
    VEC_EACH (quote, &quotes->lines)
        if (kept == 0 || compare_quotes(quote, &quotes->lines.items[kept - 1]) != 0)
            quotes->lines.items[kept++] = *quote;
    quotes->lines.count = kept;
}

const char *quotes_text(const Quotes *quotes, Ref ref) {
    const Quote *quote = quotes->lines.count
                             ? bsearch(&(Quote){ref, NULL}, quotes->lines.items,
                                       quotes->lines.count, sizeof(Quote), compare_quotes)
                             : NULL;
    return quote && quote->text ? quote->text : "";
}

void quotes_free(Quotes *quotes) {
    vec_free(&quotes->lines);
    arena_free(&quotes->arena);
}
