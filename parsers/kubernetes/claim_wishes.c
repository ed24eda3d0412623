#include "parsers/kubernetes/claim_wishes.h"

#include "parsers/kubernetes/cel.h"

typedef struct Evaluator {
    Work *work;
    DomParser *class_parser, *device_parser;
    ClaimWishes wishes;
} Evaluator;

static Truth selectors_accept(Dom selectors, Slice driver, Dom device) {
    Truth truth = TRUTH_TRUE;
    DOM_EACH (selector, selectors) {
        Truth next = cel_evaluate(dom_get_text(dom_get(selector.value, "cel"), "expression"),
                                  driver, device);
        truth = MIN(truth, next);
    }
    return truth;
}

/* It returns false if the class is not known, or was not always the same. */
static bool find_class(Evaluator *evaluator, Slice name, Dom *selectors) {
    Work *work = evaluator->work;
    const Selection *found = NULL;
    *selectors = (Dom){0};
    VEC_EACH (class, &work->facts->classes) {
        if (!slice_equal(slice_of_name(work, class->name), name))
            continue;
        if (found && found->selectors != class->selectors)
            return false;
        found = class;
    }
    if (found && found->selectors)
        dom_parse(evaluator->class_parser, slice_of_name(work, found->selectors), selectors);
    return found;
}

static Truth accepts_device(Evaluator *evaluator, Dom request, Dom class, Name driver,
                            const SliceDevice *device) {
    Work *work = evaluator->work;
    Dom description;
    dom_parse(evaluator->device_parser, slice_of_name(work, device->description), &description);
    Truth by_class = selectors_accept(class, slice_of_name(work, driver), description);
    Truth by_request =
        selectors_accept(dom_get(request, "selectors"), slice_of_name(work, driver), description);
    return MIN(MIN(by_class, by_request), device->has_conditions ? TRUTH_UNKNOWN : TRUTH_TRUE);
}

static bool wants_all(Dom request) {
    return slice_is(dom_get_text(request, "allocationMode"), "All");
}

/* It returns how many GPUs the alternative asks for, which is 0 if it is for other devices. */
static int32_t add_alternative(Evaluator *evaluator, Dom request, int8_t choice) {
    Work *work = evaluator->work;
    ClaimWishes *wishes = &evaluator->wishes;
    Slice class_name = dom_get_text(request, "deviceClassName");
    Dom class;
    bool is_class_known = find_class(evaluator, class_name, &class);
    bool is_for_gpus = driver_is_for_gpus(class_name);
    wishes->is_uncertain |= !is_class_known || dom_exists(dom_get(request, "capacity"));
    for (size_t i = 0; i < work->gpus.count && (is_class_known || is_for_gpus); i++) {
        const DraGpu *gpu = &work->gpus.items[i];
        Truth truth = accepts_device(evaluator, request, class, gpu->driver, gpu->last);
        if (gpu->first->description != gpu->last->description &&
            truth != accepts_device(evaluator, request, class, gpu->driver, gpu->first))
            truth = TRUTH_UNKNOWN;
        wishes->is_uncertain |= truth == TRUTH_UNKNOWN;
        is_for_gpus |= truth == TRUTH_TRUE;
        if (truth != TRUTH_FALSE && wishes->choices.items[i] == NOT_ACCEPTED)
            wishes->choices.items[i] = choice;
    }
    wishes->is_uncertain |= !is_for_gpus || wants_all(request);
    if (!is_for_gpus || dom_is_true(dom_get(request, "adminAccess")))
        return 0;
    return MAX(whole_amount(resource_amount(dom_get(request, "count"))), 1);
}

/* The first beta has the fields of `exactly` in the request itself. */
static int32_t add_request(Evaluator *evaluator, Dom request) {
    Dom alternatives = dom_get(request, "firstAvailable"), exactly = dom_get(request, "exactly");
    if (!dom_has_items(alternatives))
        return add_alternative(evaluator, dom_exists(exactly) ? exactly : request, 0);
    int8_t choice = 0;
    int32_t least = INT32_MAX;
    DOM_EACH (alternative, alternatives) {
        if (choice == MOST_ALTERNATIVES)
            break;
        evaluator->wishes.counts[choice] = add_alternative(evaluator, alternative.value, choice);
        least = MIN(least, evaluator->wishes.counts[choice]);
        if (wants_all(alternative.value)) /* That may be any number. */
            evaluator->wishes.counts[choice] = INT32_MAX;
        choice++;
    }
    evaluator->wishes.has_order = choice > 1;
    return least;
}

ClaimWishes claim_wishes(Work *work, Name wanted) {
    Evaluator evaluator = {work, dom_parser_create(), dom_parser_create()};
    ClaimWishes *wishes = &evaluator.wishes;
    for (size_t i = 0; i < work->gpus.count; i++)
        vec_push(&wishes->choices, NOT_ACCEPTED);
    Dom devices;
    dom_parse(work->parser, slice_of_name(work, wanted), &devices);
    size_t requests = 0;
    DOM_EACH (request, dom_get(devices, "requests")) {
        wishes->gpus = whole_amount((double)wishes->gpus + add_request(&evaluator, request.value));
        requests++;
    }
    /* Several requests, or a constraint, tie the GPUs to one another. */
    wishes->is_uncertain |= requests != 1 || dom_has_items(dom_get(devices, "constraints"));
    wishes->has_order &= requests == 1;
    dom_parser_destroy(evaluator.class_parser);
    dom_parser_destroy(evaluator.device_parser);
    return *wishes;
}
