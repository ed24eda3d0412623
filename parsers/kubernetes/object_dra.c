/* Reads ResourceClaims and ResourceSlices, in every version of resource.k8s.io that has devices. */
#include "parsers/kubernetes/objects.h"

/* In the first beta, only the request says that it wants admin access. */
static bool asks_admin_access(Dom requests, Slice name) {
    DOM_EACH (request, requests)
        if (slice_equal(dom_get_text(request.value, "name"), name))
            return dom_is_true(dom_get(request.value, "adminAccess"));
    return false;
}

static const char *use_of(Dom result, Dom requests) {
    if (dom_is_true(dom_get(result, "adminAccess")) ||
        asks_admin_access(requests, dom_get_text(result, "request")))
        return "admin";
    return dom_exists(dom_get(result, "shareID")) ? "share" : "whole";
}

static Name read_results(ObjectReader *reader, Dom results, Dom requests) {
    Text *lines = &reader->scratch;
    lines->count = 0;
    DOM_EACH (result, results) {
        Slice driver = dom_get_text(result.value, "driver");
        if (!driver_is_for_gpus(driver))
            continue;
        text_add_field(lines, driver, ' ');
        text_add_field(lines, dom_get_text(result.value, "pool"), ' ');
        text_add_field(lines, dom_get_text(result.value, "device"), ' ');
        text_printf(lines, "%s\n", use_of(result.value, requests));
    }
    return names_add(reader->names, text_slice(lines));
}

static Name read_node(ObjectReader *reader, Dom selector) {
    DOM_EACH (term, dom_get(selector, "nodeSelectorTerms"))
        DOM_EACH (field, dom_get(term.value, "matchFields"))
            DOM_EACH (name, dom_get(field.value, "values"))
                return object_word(reader, name.value);
    return NO_NAME;
}

void claim_object_read(ObjectReader *reader, Dom object, const Version *version) {
    Dom wanted = dom_get(dom_get(object, "spec"), "devices"), status = dom_get(object, "status");
    Dom allocation = dom_get(status, "allocation");
    Dom results = dom_get(dom_get(allocation, "devices"), "results");
    ClaimVersion claim = {*version, object_json(reader, wanted),
                          read_results(reader, results, dom_get(wanted, "requests"))};
    DomCursor first = dom_cursor(results);
    if (dom_next(&first))
        claim.version.ref = object_line(reader, dom_get_text(first.value, "device"));
    claim.node = read_node(reader, dom_get(allocation, "nodeSelector"));
    claim.allocated = object_time(dom_get(allocation, "allocationTimestamp"));
    reader->scratch.count = 0;
    DOM_EACH (user, dom_get(status, "reservedFor"))
        text_add_item(&reader->scratch, dom_get_text(user.value, "uid"));
    claim.reserved = names_add(reader->names, text_slice(&reader->scratch));
    DomCursor user = dom_cursor(dom_get(status, "reservedFor"));
    if (dom_next(&user) && dom_exists(dom_get(user.value, "name")))
        claim.first_user = names_printf(
            reader->names, "%.*s/%s",
            SLICE_ARG(dom_get_text(dom_get(object, "metadata"), "namespace")),
            names_text(reader->names, object_word(reader, dom_get(user.value, "name"))));
    vec_push(&reader->facts->claims, claim);
}

static void read_device(ObjectReader *reader, Dom entry) {
    Dom body = dom_exists(dom_get(entry, "basic")) ? dom_get(entry, "basic") : entry;
    Dom attributes = dom_get(body, "attributes");
    Dom memory = dom_get(dom_get(body, "capacity"), "memory");
    if (dom_exists(dom_get(memory, "value")))
        memory = dom_get(memory, "value");
    SliceDevice device = {
        .name = object_word(reader, dom_get(entry, "name")),
        .uuid = object_word(reader, dom_get(dom_get(attributes, "uuid"), "string")),
        .product = object_word(reader, dom_get(dom_get(attributes, "productName"), "string")),
        .description = object_json(reader, body),
        .mem_mb = whole_amount(resource_amount(memory) / (1 << 20)),
        .has_conditions = dom_has_items(dom_get(body, "taints")) ||
                          dom_has_items(dom_get(body, "consumesCounters")) ||
                          dom_is_true(dom_get(body, "allowMultipleAllocations"))};
    if (device.name)
        vec_push(&reader->facts->devices, device);
}

void slice_object_read(ObjectReader *reader, Dom object, const Version *version) {
    Kubernetes *facts = reader->facts;
    Dom spec = dom_get(object, "spec");
    if (!driver_is_for_gpus(dom_get_text(spec, "driver")))
        return;
    SliceVersion slice = {*version, object_word(reader, dom_get(spec, "driver")),
                          object_word(reader, dom_get(dom_get(spec, "pool"), "name")),
                          object_word(reader, dom_get(spec, "nodeName")),
                          (uint32_t)facts->devices.count};
    /* A slice has no status, so its first generation is the one that was created. */
    slice.version.is_dated_by_stamp =
        resource_amount(dom_get(dom_get(object, "metadata"), "generation")) == 1 &&
        version->created && !version->is_removal;
    DOM_EACH (device, dom_get(spec, "devices"))
        read_device(reader, device.value);
    slice.device_count = (uint32_t)facts->devices.count - slice.first_device;
    vec_push(&facts->slices, slice);
}
