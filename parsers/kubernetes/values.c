#include "parsers/kubernetes/values.h"

#include <math.h>

Time object_time(Dom value) {
    Time time;
    return time_parse(dom_text(value), &time) && time > 0 ? time : 0;
}

double resource_quantity(Slice text) {
    static const char DECIMAL[] = "num kMGTPE", BINARY[] = "KMGTPE";
    double number, scale = 1;
    const char *unit;
    if (text.length > 2 && slice_ends(text, "i") &&
        (unit = memchr(BINARY, text.data[text.length - 2], sizeof BINARY - 1))) {
        scale = pow(1024, (double)(unit - BINARY + 1));
        text.length -= 2;
    } else if (text.length > 1 &&
               (unit = memchr(DECIMAL, text.data[text.length - 1], sizeof DECIMAL - 1))) {
        scale = pow(1000, (double)(unit - strchr(DECIMAL, ' ')));
        text.length--;
    }
    return slice_to_double(text, &number) ? number * scale : NAN;
}

double resource_amount(Dom value) {
    double amount;
    if (!dom_number(value, &amount))
        amount = resource_quantity(dom_text(value));
    return amount > 0 ? amount : 0;
}

int32_t whole_amount(double amount) {
    enum { MOST = 1 << 30 };
    return amount > 0 ? (int32_t)MIN(amount, MOST) : 0;
}

bool resource_is_gpu(Slice name) {
    return slice_ends(name, "/gpu") || slice_ends(name, "/gpu.shared") ||
           slice_starts(name, "nvidia.com/mig-") || slice_is(name, "gpu.intel.com/i915") ||
           slice_is(name, "gpu.intel.com/xe") || slice_is(name, "volcano.sh/vgpu-number") ||
           slice_is(name, "volcano.sh/gpu-number");
}

bool driver_is_for_gpus(Slice name) {
    return slice_contains(name, "gpu") || slice_starts(name, "mig.");
}

void text_add_field(Text *text, Slice field, char separator) {
    for (size_t i = 0; i < field.length; i++) {
        char c = field.data[i];
        text_add_char(text, c == '\n' || c == ',' || c == ' ' || c == '\0' ? '_' : c);
    }
    text_add_char(text, separator);
}

Name labels_read(Names *names, Text *scratch, Dom labels) {
    scratch->count = 0;
    text_add_char(scratch, '\n');
    DOM_EACH (label, labels) {
        text_add_field(scratch, label.key, '=');
        text_add_field(scratch, dom_text(label.value), '\n');
    }
    return names_add(names, text_slice(scratch));
}

bool labels_find(Slice labels, Slice key, Slice *value) {
    for (Slice line; slice_take_field(&labels, '\n', &line);)
        if (line.length > key.length && line.data[key.length] == '=' &&
            slice_equal(slice_first(line, key.length), key)) {
            *value = slice_from(line, key.length + 1);
            return true;
        }
    return false;
}
