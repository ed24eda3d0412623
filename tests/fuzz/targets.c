#include "tests/fuzz/targets.h"

#include "core/checks/checker.h"
#include "parsers/custom/format_file.h"
#include "parsers/htcondor/classad/classad.h"
#include "replay/corpus/case_yaml.h"
#include "replay/external/protocol.h"

/* Beyond this an input only unpacks more of the same. */
enum { MOST_UNPACKED = 4 << 20 };

static void read_as_text(const Input *input) {
    Error error;
    Reader *reader = reader_open(input, &error);
    size_t total = 0;
    for (Slice block; total < MOST_UNPACKED && reader_block(reader, &block);) {
        total += block.length;
        MUST(!slice_contains(block, "\r\n") && !memchr(block.data, '\0', block.length));
        for (size_t length; block.length; block = slice_from(block, length))
            MUST((length = utf8_length(block)) != 0);
    }
    reader_close(reader);
}

/* Archives, compression and encodings: whatever goes in, clean UTF-8 comes out. */
static void fuzz_input(Slice data) {
    Inputs inputs = {0};
    Error error;
    if (inputs_add_bytes(&inputs, "input", data, &error))
        VEC_EACH (input, &inputs.files)
            read_as_text(input);
    inputs_free(&inputs);
}

/* Three lines: an expression, and the ads MY and TARGET. */
static void fuzz_classad(Slice data) {
    Arena arena = {0};
    Error error;
    const Expr *lines[3] = {0};
    Slice line;
    for (size_t i = 0; i < COUNT_OF(lines) && slice_take_field(&data, '\n', &line); i++)
        lines[i] = classad_parse(&arena, line, &error);
    Text text = {0};
    classad_print(&text, classad_eval(&arena, lines[0], lines[1] ? classad_literal(lines[1]) : NULL,
                                      lines[2] ? classad_literal(lines[2]) : NULL));
    vec_free(&text);
    arena_free(&arena);
}

/* A policy, a case.yaml or a format file; or, as fuzz_logs takes them, a format file and its logs.
 */
static void fuzz_yaml(Slice data) {
    if (slice_starts(data, "==> ")) {
        fuzz_logs(data);
        return;
    }
    Error error;
    Policy policy = POLICY_DEFAULT;
    policy_parse(&policy, "policy.yaml", data, &error);
    CaseYaml spec;
    case_yaml_parse(&spec, "case", data, &error);
    case_yaml_close(&spec);
    FormatFile *file = format_file_compile("format.yaml", data, &error);
    if (file)
        format_file_destroy(file);
}

static void tell_workload(Cluster *known, Checker *checker, Text *lines) {
    static const char *const names[][2] = {{"gpu-0", "job-1"}, {"gpu-1", "job-2"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Event events[] = {{.kind = EVENT_GPU, .gpu = names_add_string(known->names, names[i][0])},
                          {.kind = EVENT_SUBMIT,
                           .job = names_add_string(known->names, names[i][1]),
                           .request = &REQUEST_DEFAULT}};
        for (size_t k = 0; k < COUNT_OF(events); k++) {
            protocol_write_event(lines, known, &events[k]);
            checker_event(checker, &events[k]);
        }
    }
}

/* An allocator's answers, a line each. Wrong decisions are carried out, so they are judged too. */
static void fuzz_protocol(Slice data) {
    Names names = {0};
    Arena arena = {0};
    Text lines = {0};
    CheckOptions options = check_defaults();
    Cluster *known = cluster_create(&names);
    Checker *checker = checker_create(&names, &options);
    tell_workload(known, checker, &lines);
    Time now = 0;
    for (Slice line; slice_take_field(&data, '\n', &line);) {
        Reply reply;
        Error error;
        if (!protocol_parse_reply(line, known, now, &arena, &reply, &error))
            continue;
        if (reply.done)
            now += MINUTE;
        else
            checker_event(checker, &reply.decision);
    }
    CheckResult checked;
    checker_finish(checker, NULL, &checked);
    check_result_free(&checked);
    cluster_destroy(known);
    vec_free(&lines);
    arena_free(&arena);
    names_free(&names);
}

FuzzTarget *fuzz_target_named(const char *name) {
    return strcmp(name, "input") == 0      ? fuzz_input
           : strcmp(name, "classad") == 0  ? fuzz_classad
           : strcmp(name, "yaml") == 0     ? fuzz_yaml
           : strcmp(name, "protocol") == 0 ? fuzz_protocol
                                           : fuzz_logs;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *name = getenv("LEASETRACE_FUZZ_TARGET");
    fuzz_target_named(name ? name : "")((Slice){(const char *)data, size});
    return 0;
}
