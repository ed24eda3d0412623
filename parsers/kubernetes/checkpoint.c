/* The kubelet's checkpoint of device plugins. It has no time, node or pod name, only UIDs. */
#include "parsers/input/json_records.h"
#include "parsers/kubernetes/objects.h"

/* NVIDIA's plugin numbers the time slices of a GPU as UUID::N. */
static void read_ids(ObjectReader *reader, Dom ids, Name uid, Slice resource) {
    DOM_EACH (item, ids) {
        Slice id = dom_text(item.value);
        GpuReport report = {NO_STAMP, object_line(reader, id), uid};
        report.is_time_slice = slice_cut(id, "::", &id, NULL);
        report.id = names_add(reader->names, id);
        report.resource = names_add(reader->names, resource);
        if (report.id && resource_is_gpu(resource))
            vec_push(&reader->facts->reports, report);
    }
}

static void read_data(ObjectReader *reader, Dom data) {
    DOM_EACH (entry, dom_get(data, "PodDeviceEntries")) {
        Name uid = object_word(reader, dom_get(entry.value, "PodUID"));
        Slice resource = dom_get_text(entry.value, "ResourceName");
        /* The ids are listed by NUMA node, and in old releases in one list. */
        Dom ids = dom_get(entry.value, "DeviceIDs");
        read_ids(reader, ids, uid, resource);
        DOM_EACH (group, ids)
            read_ids(reader, group.value, uid, resource);
    }
    DOM_EACH (resource, dom_get(data, "RegisteredDevices"))
        read_ids(reader, resource.value, NO_NAME, resource.key);
}

static bool read_checkpoint(void *facts, Reading *reading) {
    ObjectReader reader = object_reader_open(facts, reading);
    JsonRecords records = {reading};
    while (json_records_next_text(&records)) {
        Dom checkpoint;
        reader.text = text_slice(&records.text);
        reader.ref = records.ref;
        const char *problem = dom_parse(reader.parser, reader.text, &checkpoint);
        if (problem)
            series_malformed(reading->series, records.ref, "not valid JSON: %s", problem);
        read_data(&reader, dom_get(checkpoint, "Data"));
    }
    json_records_free(&records);
    object_reader_close(&reader);
    return true;
}

static int detect(Slice head, const char *path) {
    return slice_contains(slice_first(head, 1000), "\"PodDeviceEntries\":") ? 90 : 0;
}

const Format kubernetes_checkpoint_format = {
    "kubelet-checkpoint", "the kubelet's kubelet_internal_checkpoint", detect, read_checkpoint};
