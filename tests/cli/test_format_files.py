"""Format files: what they can say, how they are found, and how a broken one is reported."""

import gzip
import shutil

import pytest
from harness import CORPUS, ROOT, ask, at, coverage, run, summary

EXAMPLE = ROOT / "examples/formats/homegrown.yaml"
CASE = CORPUS / "manager/three-bugs"
HOMEGROWN = CASE / "homegrown.log"

SMALL = r"""name: small
time: iso
rules:
  - event: assign
    match: 'start (?<job>\S+) on (?<gpu>\S+)$'
    sample: '2026-03-01T10:00:00Z start j1 on g0'
  - event: end
    match: 'done (?<job>\S+)$'
    sample: '2026-03-01T10:00:00Z done j1'
"""
CLASH = f"{at(0)} start j1 on g0\n{at(10)} start j2 on g0\n{at(20)} done j1\n{at(30)} done j2\n"
CLASH_FOUND = [("double-allocation", ["j2", "j1"], "g0", "proven")]


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    """The user's folder of format files, empty at first."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return tmp_path / "config/leasetrace/formats"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def check(tmp_path, log, *options, yaml=SMALL):
    return ask(
        "check",
        "--format",
        write(tmp_path / "f.yaml", yaml),
        write(tmp_path / "log", log),
        *options,
    )


def events(tmp_path, yaml):
    """The native lines that a format file's samples give."""
    rules = ask("formats", "test", write(tmp_path / "f.yaml", yaml))["rules"]
    return [
        line
        for rule in rules
        for sample in rule["samples"]
        for line in sample["result"].splitlines()
    ]


def formats_read(*args, **options):
    return [source["format"] for source in ask("check", *args, **options)["sources"]]


def test_the_example_gives_the_findings_of_its_native_twin():
    ours, twin = (
        ask("check", "--strict", "--format", EXAMPLE, HOMEGROWN),
        ask("check", CASE / "logs"),
    )
    lines = HOMEGROWN.read_text().splitlines()
    for finding, other in zip(ours["findings"], twin["findings"], strict=True):
        assert {**finding, "evidence": len(finding["evidence"])} == {
            **other,
            "evidence": len(other["evidence"]),
        }
        assert all(lines[cited["line"] - 1] == cited["text"] for cited in finding["evidence"])
    assert len(ours["findings"]) > 50
    assert (ours["coverage"], ours["totals"]) == (twin["coverage"], twin["totals"])


@pytest.mark.parametrize(
    ("layout", "stamp", "utc"),
    [
        ("iso", "2026-03-01 11:00:01,250+01:00", "2026-03-01T10:00:01.250Z"),
        ("syslog", "Sun Mar  1 10:00:01 2026", "2026-03-01T10:00:01.000Z"),
        ("epoch", "1772359201.25", "2026-03-01T10:00:01.250Z"),
        ("epoch-ms", "1772359201250", "2026-03-01T10:00:01.250Z"),
        ("[%d/%b/%Y:%T %z]", "[01/Mar/2026:05:00:01 -0500]", "2026-03-01T10:00:01.000Z"),
        ("%m/%d/%y %I:%M:%S %p", "3/1/26 12:00:01 AM", "2026-03-01T00:00:01.000Z"),
        ("%m/%d/%y %I:%M:%S %p", "3/1/26 1:00:01 PM", "2026-03-01T13:00:01.000Z"),
        (
            "%A %B %e %Y %H%M%S.%f %Z",
            "Sunday March  1 2026 100001.250999 UTC",
            "2026-03-01T10:00:01.250Z",
        ),
        ("%F%%%T", "2026-03-01%10:00:01", "2026-03-01T10:00:01.000Z"),
    ],
)
def test_time_layouts(tmp_path, layout, stamp, utc):
    yaml = f"{{name: t, time: '{layout}', rules: [{{event: restart, match: up, sample: '{stamp} up'}}]}}"
    assert events(tmp_path, yaml) == [f"{utc} restart"]


def test_values(tmp_path):
    yaml = r"""
name: values
time: '%d.%m.%Y %T'
zone: Europe/Amsterdam
time_at: 'at <(?<time>[^>]*)>'
map: {priority: {low: -1, high: 10}}
rules:
  - event: submit
    match: 'job (?<job>\S+) (?<priority>\w+) mem=(?<mem_mb>\S+) host=(?<host_mem_mb>\S+) types=(?<types>.*)'
    units: {mem_mb: GiB}
    map: {types: {a: A100, any: ''}}
    sample:
      - 'at <01.03.2026 11:00:00> job j1 low mem=1.5 host=2048K types=("a", "Tesla V100")'
      - 'at <01.03.2026 11:00:00> job j2 7 mem=None host=1T types=[]'
      - 'at <01.03.2026 11:00:00> job j3 high mem=512MB host=- types=any'
  - event: [{event: preempt, job: '{victim}', by: '{job}'}, assign, lease]
    match: '(?<job>\S+) evicts (?<victim>\S+) from (?<host>\S+) GPUs (?<ids>[\d ]+) for (?<ttl>\S+)'
    set: {gpu: '{host}/{ids}'}
    split: {gpu: ' '}
    sample: 'at <01.03.2026 11:00:00> j2 evicts j1 from n1 GPUs 0 3 for 1h30m'
  - event: lease
    match: '^(?<time>\S+ \S+) (?<gpu>\S+) until (?<expires>.*)'
    sample: ['01.07.2026 12:00:00 g0 until 01.07.2026 12:15:00', '01.07.2026 12:00:00 g0 until never']
  - event: sample
    match: '(?<gpu>\S+) (?<metric>\w+) is (?<value>.*)'
    map: {metric: {busy: gpu_util, used: gpu_mem_kb}}
    sample:
      - 'at <01.03.2026 11:00:00> g0 busy is 50 %'
      - 'at <01.03.2026 11:00:00> g0 used is 3 MiB'
      - 'at <01.03.2026 11:00:00> g0 cpu_s is 1-00:00:05'
"""
    assert events(tmp_path, yaml) == [
        f'{at(0)} submit job=j1 priority=-1 mem_mb=1536 types="A100,Tesla V100" host_mem_mb=2',
        f"{at(0)} submit job=j2 priority=7 host_mem_mb=1048576",
        f"{at(0)} submit job=j3 priority=10 mem_mb=512",
        f"{at(0)} preempt job=j1 by=j2",
        f"{at(0)} assign job=j2 gpu=n1/0,n1/3",
        f"{at(0)} lease job=j2 gpu=n1/0,n1/3 expires={at(5400)}",
        "2026-07-01T10:00:00.000Z lease gpu=g0 expires=2026-07-01T10:15:00.000Z",
        "2026-07-01T10:00:00.000Z lease gpu=g0",
        f"{at(0)} sample gpu=g0 metric=gpu_util value=0.5",
        f"{at(0)} sample gpu=g0 metric=gpu_mem_kb value=3072",
        f"{at(0)} sample gpu=g0 metric=cpu_s value=86405",
    ]


def test_absent_words_can_be_replaced(tmp_path):
    rule = f"rules: [{{event: end, match: '(?<job>j.) (?<status>.*)', sample: ['{at(0)} j1 none', '{at(0)} j2 ?']}}]"
    assert events(tmp_path, f"name: a\ntime: iso\nabsent: '?'\n{rule}") == [
        f"{at(0)} end job=j1 status=none",
        f"{at(0)} end job=j2",
    ]


def test_the_zone_of_the_format_yields_to_the_option(tmp_path):
    log, yaml = CLASH.replace("Z ", " "), SMALL + "zone: Asia/Tokyo\n"
    assert check(tmp_path, log, yaml=yaml)["findings"][0]["start"] == at(10 - 9 * 3600)
    assert check(tmp_path, log, "--tz", "UTC", yaml=yaml)["findings"][0]["start"] == at(10)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("name: small", "name: native", 1, "already has a format named"),
        ("name: small", "name: two words", 1, "needs a name"),
        ("time: iso", "tiem: iso", 2, "unknown key 'tiem'"),
        ("time: iso", "summary: x", 1, "has no time"),
        ("time: iso", "time: iso\ntime: epoch", 3, "given twice"),
        ("time: iso", "time: '%F %H:%M'", 2, "has no second"),
        ("time: iso", "time: '%F %T %Q'", 2, "unknown field '%Q'"),
        ("time: iso", "time: '%F %I:%M:%S'", 2, "no %p"),
        ("time: iso", "time: epoch", 6, "no valid time of the form 'epoch' at its start"),
        ("time: iso", "time: iso\nzone: Mars/Base", 3, "unknown time zone"),
        ("time: iso", "time: iso\ntime_at: 'x'", 3, "needs a group"),
        ("time: iso", "time: iso\nignore: ['(']", 3, "bad pattern"),
        ("time: iso", "time: iso\nunits: {memory: GiB}", 3, "unknown key 'memory'"),
        ("event: end", "event: finish", 7, "unknown event 'finish'"),
        ("event: end", "event: end: x", 7, "not valid YAML"),
        ("event: end", "event: release", 9, "has no gpu"),
        ("event: end", "event: end\n    set: {status: '{how}'}", 8, "no group named 'how'"),
        ("event: end", "event: end\n    set: {status: {how}}", 8, "quote a value"),
        ("event: end", "event: end\n    set: {late_ms: 3 GiB}", 10, "is not a duration"),
        ("event: end", "event: end\n    units: {job: GiB}", 8, "not a unit of job"),
        ("event: end", "event: end\n    map: {job: [a]}", 8, "pairs of words"),
        ("event: end", "event: end\n    split: {job: ' '}", 8, "a key that is a list"),
        ("done (?<job>", "done (?<jobid>", 8, "nothing uses the group 'jobid'"),
        ("done (?<job>", "done ((?<job>", 8, "bad pattern"),
        ("Z done j1", "Z finished j1", 9, "does not match"),
        ("Z done j1", "Z done start j1 on g0", 9, "the rule on line 4 takes this sample first"),
        ("    sample: '2026-03-01T10:00:00Z done j1'\n", "", 7, "has no sample"),
        (SMALL, "", 1, "expected keys and values"),
    ],
)
def test_a_broken_file_names_its_line(tmp_path, old, new, line, cause):
    path = write(tmp_path / "f.yaml", SMALL.replace(old, new))
    message = run("formats", "test", path, status=2).stderr
    assert f"{path}:{line}: " in message and cause in message


def test_a_format_that_was_asked_for_must_be_usable(tmp_path):
    broken = write(tmp_path / "f.yaml", SMALL.replace("iso", "'%Q'"))
    assert f"{broken}:2:" in run("check", "--format", broken, HOMEGROWN, status=2).stderr
    assert "No such file" in run("check", "--format", "gone.yaml", HOMEGROWN, status=2).stderr
    assert "no format 'gone'" in run("check", "--format", "gone", HOMEGROWN, status=2).stderr
    other = write(tmp_path / "f.yaml", SMALL)
    assert "none of its lines" in run("check", "--format", other, HOMEGROWN, status=2).stderr


def test_a_broken_file_in_the_config_folder_disables_only_itself(config):
    write(config / "a.yaml", "name: a\nrules: [")
    shutil.copy(EXAMPLE, config)
    done = run("check", HOMEGROWN, status=1)
    assert done.stderr.count("a.yaml:") == 1
    listed = ask("formats")
    assert {"native", "kernel", "homegrown"} <= {entry["name"] for entry in listed["formats"]}
    assert [problem.split(":")[0] for problem in listed["broken"]] == [str(config / "a.yaml")]
    assert "homegrown.yaml" in run("formats", status=0).stdout
    assert formats_read("--format", "homegrown", HOMEGROWN) == ["homegrown"]


def test_the_config_folder_is_under_home_by_default(tmp_path):
    write(tmp_path / ".config/leasetrace/formats/small.yml", SMALL)
    assert (
        summary(ask("check", "-", stdin=CLASH, env={"XDG_CONFIG_HOME": "", "HOME": str(tmp_path)}))
        == CLASH_FOUND
    )


def test_a_configured_format_leaves_other_logs_alone(tmp_path, config):
    write(config / "small.yaml", SMALL)
    write(
        tmp_path / "in/native.log",
        f"{at(0)} note text=x cause=start j1 on g0\n{at(0)} gpu gpu=g0\n",
    )
    write(
        tmp_path / "in/notes.txt", f"We saw this line:\n{at(0)} start j1 on g0\nand wondered why.\n"
    )
    assert formats_read(tmp_path / "in") == ["native", None]


def test_a_case_names_its_format(tmp_path):
    write(tmp_path / "case/small.yaml", SMALL)
    write(tmp_path / "case/case.yaml", "format: small.yaml\n")
    logs = write(tmp_path / "case/logs/day1/a.log", CLASH).parents[1]
    write(logs / "README", "Collected on Monday.\n")
    assert formats_read(logs) == [None, "small"]
    assert summary(ask("check", "a.log", cwd=logs / "day1")) == CLASH_FOUND
    for text, cause in [
        ("format: gone", "no format 'gone'"),
        ("format: [a]", "case.yaml:1:"),
        ("a: [", "not valid"),
    ]:
        write(tmp_path / "case/case.yaml", text)
        assert run("check", logs, status=2).stderr.count(cause) == 1


def test_format_files_and_parsers_share_the_inputs(tmp_path):
    small, log = write(tmp_path / "small.yaml", SMALL), tmp_path / "a.log.gz"
    log.write_bytes(gzip.compress(CLASH.replace("\n", "\r\n").encode()))
    read = formats_read(
        "--format", small, "--format", EXAMPLE, log, HOMEGROWN, CASE / "logs/manager.log"
    )
    assert sorted(read) == ["homegrown", "native", "small"]


@pytest.mark.parametrize(
    ("line", "confidence"),
    [
        (f"{at(5)} j9 kills j1.", "suspected"),
        ("5 o'clock done j1", "suspected"),
        (f"{at(5)} j10 is slow", "proven"),
    ],
)
def test_a_lost_line_weakens_findings_on_the_jobs_it_names(tmp_path, line, confidence):
    first, rest = CLASH.split("\n", 1)
    report = check(tmp_path, f"{at(0)} start j9 on g9\n{first}\n{line}\n{rest}")
    assert summary(report) == [("double-allocation", ["j2", "j1"], "g0", confidence)]
    assert report["sources"][0]["malformed"] == 1
    assert (
        "log:3:"
        in run(
            "check", "--strict", "--format", tmp_path / "f.yaml", tmp_path / "log", status=2
        ).stderr
    )


def test_ignore_never_hides_a_line_from_a_rule(tmp_path):
    report = check(tmp_path, CLASH + "noise about j1\n", "--strict", yaml=SMALL + "ignore: '.'\n")
    assert summary(report) == CLASH_FOUND


def test_a_format_with_no_end_rule_proves_nothing(tmp_path):
    report = check(tmp_path, CLASH, yaml=SMALL[: SMALL.index("  - event: end")] + "ignore: done\n")
    assert report["verdict"] == "unknown"
    assert "no rule for `end`" in coverage(report, "double-allocation")["reason"]


def test_costly_and_huge_lines_are_reported(tmp_path):
    yaml = write(tmp_path / "f.yaml", SMALL + "ignore: '^(a|aa)+$'\n")
    log = write(tmp_path / "log", f"{CLASH}{'a' * 60}!\n{at(40)} done {'x' * 20000}\n")
    message = run("check", "--format", yaml, log).stderr
    assert f"log:5: the pattern at {yaml}:10 backtracks" in message
    assert "log:6: the line is longer" in message


def test_formats_test_counts_what_each_rule_caught(tmp_path):
    noise = "".join(f"{at(n)} heartbeat {n * 997} from node-{n}\n" for n in range(3))
    log = write(tmp_path / "log", f"{at(0)} odd one\n{CLASH}\n{noise}never done j7\nGET /\n")
    yaml = write(tmp_path / "f.yaml", SMALL + "ignore: ^GET\n")
    trial = ask("formats", "test", yaml, log)
    assert trial["totals"] == {
        "lines": 10,
        "caught": 4,
        "ignored": 1,
        "unmatched": 4,
        "unreadable": 1,
    }
    assert [(rule["caught"]["count"], rule["unreadable"]["count"]) for rule in trial["rules"]] == [
        (2, 0),
        (2, 1),
    ]
    assert [(shape["count"], shape["line"]) for shape in trial["unmatched"]] == [(3, 7), (1, 1)]
    text = run("formats", "test", yaml, log, status=0).stdout
    assert (
        f"=> {at(0)} assign job=j1 gpu=g0" in text and "3 like" in text and "no valid time" in text
    )
    assert "every sample matches" in run("formats", "test", yaml, status=0).stdout
    assert "usage:" in run("formats", "test", status=2).stderr


def test_the_built_in_kernel_format():
    log = (
        "2026-03-01T11:00:00+0100 gpu01.lab kernel: usb 1-1: new device\n"
        "2026-03-01T11:00:05+0100 gpu01.lab kernel: NVRM: Xid (PCI:0000:3b:00): 48, pid=7, DBE\n"
    )
    assert (
        "Xid 48" in run("timeline", "--strict", "--node", "gpu01", "-", stdin=log, status=0).stdout
    )
    assert ask("check", "-", stdin=log)["verdict"] == "unknown"
    assert ask("formats")["broken"] == []
    assert len(ask("formats", "test", "kernel")["rules"]) == 4


@pytest.mark.parametrize("process", ["", "pid=7, name=python3, "])
@pytest.mark.parametrize(
    ("instance", "words"),
    [
        ("", "Xid 94 for the GPU at PCI address 0000:3b:00"),
        (" GPU-I:05", "Xid 94 for MIG instance GPU-I:05 of the GPU at PCI address 0000:3b:00"),
        (" GPU-I:05 GPU-CI:00", "Xid 94 for MIG instance GPU-I:05 GPU-CI:00 of the GPU"),
    ],
)
def test_each_form_of_an_xid_line(instance, words, process):
    log = f"2026-03-01T10:00:05Z n1 kernel: NVRM: Xid (PCI:0000:3b:00{instance}): 94, {process}SM (0x1)\n"
    assert words in run("timeline", "--strict", "--node", "n1", "-", stdin=log, status=0).stdout


def test_an_xid_line_in_an_unknown_form_is_named():
    log = (
        "2026-03-01T10:00:05Z n1 kernel: NVRM: Xid (PCI:0000:3b:00): 48, DBE\n"
        "2026-03-01T10:00:06Z n1 kernel: NVRM: Xid [0000:3b:00]: 48, DBE\n"
    )
    assert ":2:" in run("check", "--strict", "-", stdin=log, status=2).stderr


def test_the_manual_has_a_row_for_every_format():
    rows = [row for row in (ROOT / "docs/formats.md").read_text().splitlines() if row[:3] == "| `"]
    documented = {name.strip(" `") for row in rows for name in row.split("|")[1].split(",")}
    assert {entry["name"] for entry in ask("formats")["formats"]} <= documented
