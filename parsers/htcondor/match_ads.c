/* This builds the ads of machines and GPUs that jobs are evaluated against. What no file gives
 * evaluates as unknown. */
#include "parsers/htcondor/matchmaker.h"

bool any_attribute(Slice name) {
    return true;
}

Ad *ad_from_lines(Arena *arena, Slice lines) {
    VEC(Attribute) attributes = {0};
    Error error; /* What cannot be parsed is unknown. */
    for (Slice line, name, value; slice_take_field(&lines, '\n', &line);)
        if (attribute_split(line, &name, &value))
            vec_push(&attributes, (Attribute){name, classad_parse(arena, value, &error)});
    Ad *ad = classad_make(arena, attributes.items, attributes.count);
    vec_free(&attributes);
    return ad;
}

typedef struct Line {
    Slice whole, name, value;
    bool selected;
} Line;

static int compare_lines(const void *a, const void *b) {
    return classad_compare_names(((const Line *)a)->name, ((const Line *)b)->name);
}

static int compare_places(const void *a, const void *b) {
    int order = compare_lines(a, b);
    return order ? order : COMPARE(((const Line *)a)->whole.data, ((const Line *)b)->whole.data);
}

void lines_select(Text *selected, Slice text, Slice wanted) {
    VEC(Line) lines = {0};
    VEC(Slice) pending = {0};
    for (Line line = {0}; slice_take_field(&text, '\n', &line.whole);)
        if (attribute_split(line.whole, &line.name, &line.value))
            vec_push(&lines, line);
    vec_sort(&lines, compare_places);
    vec_push(&pending, wanted);
    for (size_t i = 0; lines.count && i < pending.count; i++)
        for (Line key; classad_take_name(&pending.items[i], &key.name);) {
            Line *line = bsearch(&key, lines.items, lines.count, sizeof key, compare_lines);
            while (line && line + 1 < lines.items + lines.count && !compare_lines(line, line + 1))
                line++; /* The last line with one name wins. */
            if (line && !line->selected) {
                line->selected = true;
                vec_push(&pending, line->value);
            }
        }
    VEC_EACH (line, &lines)
        if (line->selected) {
            text_add(selected, line->whole);
            text_add_char(selected, '\n');
        }
    vec_free(&lines);
    vec_free(&pending);
}

/* A slot ad has a property only if all of its GPUs agree on it. */
static void add_common_property(Matchmaker *matchmaker, const GpuMachine *candidate, Text *lines,
                                const char *name) {
    Text first = {0}, other = {0};
    bool agree = true;
    VEC_EACH (device, &candidate->devices) {
        const Ad *ad = matchmaker->device_ads.items[*device];
        other.count = 0;
        classad_print(device == candidate->devices.items ? &first : &other,
                      classad_eval_attribute(&matchmaker->scratch, name, ad, NULL));
        agree =
            agree && ad && (!other.count || slice_equal(text_slice(&first), text_slice(&other)));
    }
    if (agree)
        text_printf(lines, "GPUs_%s = %s\n", name, text_string(&first));
    vec_free(&first);
    vec_free(&other);
}

static void describe_machine(Matchmaker *matchmaker, const GpuMachine *candidate, Text *lines) {
    static const char *const COMMON[] = {"DeviceName", "GlobalMemoryMb", "Capability"};
    const Pool *pool = matchmaker->pool;
    const Machine *machine = candidate->machine;
    if (!machine) {
        Slice host = names_slice(pool->names, candidate->host);
        if (host.length && !is_digit(host.data[0]))
            text_printf(lines, "Machine = \"%.*s\"\n", SLICE_ARG(host));
        for (size_t i = 0; i < COUNT_OF(COMMON); i++)
            add_common_property(matchmaker, candidate, lines, COMMON[i]);
        return;
    }
    text_add(lines, names_slice(&pool->condor->texts, machine->ad));
    if (machine->changed) /* An empty expression is unknown. */
        text_add_string(lines, "Rank = \nStart = \n");
}

static void describe_emptied(Matchmaker *matchmaker, const GpuMachine *candidate, Text *lines) {
    const Condor *condor = matchmaker->pool->condor;
    const Machine *machine = candidate->machine;
    if (!machine)
        return;
    text_printf(lines, "GPUs = %zu\n", candidate->devices.count);
    if (machine->cpus && machine->mem_mb)
        text_printf(lines, "Cpus = %d\nMemory = %d\n", machine->cpus, machine->mem_mb);
    if (machine->disk_kb > 0)
        text_printf(lines, "Disk = %.0f\n", machine->disk_kb);
    size_t start = lines->count;
    text_add_string(lines, "AvailableGPUs = {");
    VEC_EACH (device, &candidate->devices) {
        Name properties = condor->devices.items[*device].properties;
        if (!properties) {
            lines->count = start;
            return;
        }
        text_add_string(lines, device == candidate->devices.items ? "" : ",");
        text_add(lines, names_slice(&condor->texts, properties));
    }
    text_add_string(lines, "}\n");
}

static int32_t retirement_of(Matchmaker *matchmaker, const Ad *machine) {
    if (!classad_find(machine, SLICE("MaxJobRetirementTime")))
        return 0;
    Ad *any_job = ad_from_lines(&matchmaker->scratch, SLICE(""));
    any_job->may_omit = any_attribute;
    Value value =
        classad_eval_attribute(&matchmaker->scratch, "MaxJobRetirementTime", machine, any_job);
    double seconds = 0;
    classad_number(value, &seconds);
    if (value.type == VALUE_UNKNOWN)
        return UNKNOWN_COUNT;
    return count_or(fmin(seconds, INT32_MAX - 1), 0);
}

static void build_ads(Matchmaker *matchmaker, GpuMachine *candidate) {
    Text lines = {0};
    describe_machine(matchmaker, candidate, &lines);
    lines_select(&matchmaker->job_attributes_used, text_slice(&lines), SLICE("Start Rank"));
    Ad *ad = ad_from_lines(&matchmaker->arena, text_slice(&lines));
    lines.count = 0;
    describe_emptied(matchmaker, candidate, &lines);
    Ad *emptied = ad_from_lines(&matchmaker->arena, text_slice(&lines));
    bool whole = candidate->machine && candidate->machine->whole;
    emptied->may_omit = ad->may_omit = whole ? slot_attribute_varies : any_attribute;
    emptied->base = candidate->ad = ad;
    candidate->emptied = emptied;
    candidate->retirement_s = retirement_of(matchmaker, ad);
    vec_free(&lines);
}

/* GPU discovery reports these, so a description that lacks one has lost it. */
static bool is_discovered_property(Slice name) {
    static const char *const DISCOVERED[] = {
        "Capability", "ClockMhz",   "ComputeUnits",   "CoresPerCU",          "Device*",
        "Driver*",    "ECCEnabled", "GlobalMemoryMb", "MaxSupportedVersion", NULL};
    return name_is_listed(name, DISCOVERED);
}

static const Ad *device_ad(Matchmaker *matchmaker, const Device *device) {
    Error error; /* What cannot be parsed is unknown. */
    Slice text = names_slice(&matchmaker->pool->condor->texts, device->properties);
    const Ad *literal = classad_literal(classad_parse(&matchmaker->arena, text, &error));
    if (!literal)
        return NULL;
    Ad *ad = arena_copy(&matchmaker->arena, literal, sizeof *literal);
    ad->may_omit = is_discovered_property;
    return ad;
}

static void give_device(Matchmaker *matchmaker, uint32_t entry, uint32_t device) {
    vec_push(&matchmaker->candidates.items[entry - 1].devices, device);
    if (!matchmaker->candidate_of_device.items[device])
        matchmaker->candidate_of_device.items[device] = entry;
}

static void add_machines(Matchmaker *matchmaker) {
    Condor *condor = matchmaker->pool->condor;
    Map parts_of_host = {0};
    VEC_EACH (machine, &condor->machines)
        *map_slot(&parts_of_host, machine->place.host) += machine->partitionable;
    VEC_EACH (machine, &condor->machines) {
        const Place *place = &machine->place;
        NameList ids = names_list(condor->names, machine->gpus);
        if (!ids.count)
            continue;
        vec_push(&matchmaker->candidates,
                 (GpuMachine){machine, place->host,
                              .splits_host = map_get(&parts_of_host, place->host) >
                                             (uint32_t)machine->partitionable});
        uint32_t entry = (uint32_t)matchmaker->candidates.count;
        *map_slot(&matchmaker->candidate_of_slot, map_key(place->startd, place->slot)) = entry;
        for (size_t i = 0; i < ids.count; i++)
            give_device(matchmaker, entry, condor_device_index(condor, place->host, ids.items[i]));
    }
    map_free(&parts_of_host);
}

static void add_hosts_without_ads(Matchmaker *matchmaker) {
    const Condor *condor = matchmaker->pool->condor;
    Map entry_of_host = {0};
    for (uint32_t device = 0; device < condor->devices.count; device++) {
        Name host = condor->devices.items[device].host;
        if (matchmaker->candidate_of_device.items[device] || !host)
            continue;
        uint32_t *entry = map_slot(&entry_of_host, host);
        if (!*entry) {
            vec_push(&matchmaker->candidates, (GpuMachine){.host = host});
            *entry = (uint32_t)matchmaker->candidates.count;
        }
        give_device(matchmaker, *entry, device);
    }
    map_free(&entry_of_host);
}

/* A pool repeats its policy for every machine; each name is wanted once. */
static void list_names_asked(Matchmaker *matchmaker) {
    const Condor *condor = matchmaker->pool->condor;
    Text *asked = &matchmaker->job_attributes_used, unique = {0};
    Names seen = {0};
    text_add_string(asked, " Requirements Rank RequireGPUs JobUniverse ");
    VEC_EACH (setting, &condor->settings)
        text_printf(asked, " %s", names_text(&condor->texts, setting->value));
    for (Slice rest = text_slice(asked), name; classad_take_name(&rest, &name);)
        if (!names_find(&seen, name))
            text_printf(&unique, "%s ", names_text(&seen, names_add(&seen, name)));
    vec_free(asked);
    *asked = unique;
    names_free(&seen);
}

Matchmaker *matchmaker_create(Pool *pool) {
    const Condor *condor = pool->condor;
    bool any_ad = false;
    VEC_EACH (job, &condor->jobs)
        any_ad = any_ad || job->ad;
    if (!any_ad)
        return NULL;
    Matchmaker *matchmaker = xcalloc(1, sizeof *matchmaker);
    matchmaker->pool = pool;
    VEC_EACH (device, &condor->devices)
        vec_push(&matchmaker->device_ads, device_ad(matchmaker, device));
    vec_extend(&matchmaker->candidate_of_device, condor->devices.count + 1);
    add_machines(matchmaker);
    add_hosts_without_ads(matchmaker);
    VEC_EACH (candidate, &matchmaker->candidates)
        build_ads(matchmaker, candidate);
    list_names_asked(matchmaker);
    return matchmaker;
}

void matchmaker_destroy(Matchmaker *matchmaker) {
    if (!matchmaker)
        return;
    VEC_EACH (candidate, &matchmaker->candidates)
        vec_free(&candidate->devices);
    vec_free(&matchmaker->candidates);
    vec_free(&matchmaker->device_ads);
    vec_free(&matchmaker->candidate_of_device);
    map_free(&matchmaker->candidate_of_slot);
    vec_free(&matchmaker->job_attributes_used);
    vec_free(&matchmaker->results);
    vec_free(&matchmaker->result_of_text);
    arena_free(&matchmaker->arena);
    arena_free(&matchmaker->scratch);
    free(matchmaker);
}
