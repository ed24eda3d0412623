"""Format files for ordinary logs: JSON, continuation lines and times of day; and drafts of them."""

import json
import re

import pytest
import yaml
from harness import CORPUS, ask, at, run, summary

JSON_RULES = """name: j
time: [iso, epoch]
time_field: meta.ts
rules:
  - event: assign
    json: {op: [start, restart], ok: true}
    set: {job: '{job.id}', gpu: '{host}/{devices.index}'}
    sample: '{"meta": {"ts": 1772359200}, "op": "start", "ok": true, "job": {"id": 1}, "host": "n", "devices": [{"index": 0}]}'
  - event: end
    match: '\\[(?<status>\\w+)\\]'
    json: {op: end}
    set: {job: '{job.id}'}
    sample: '2026-03-01T10:00:00Z [done] {"op": "end", "job.id": "1"}'
"""
TEXT_RULES = r"""name: t
time: iso
zone: UTC
continuation: true
rules:
  - event: assign
    match: 'start (?<job>\S+) on (?<gpu>\S+)'
    sample: '2026-03-01 10:00:00 start j1 on g0'
  - event: lease
    match: 'lease (?<gpu>\S+) to (?<job>\S+) until (?<expires>\S+)'
    sample: '2026-03-01 10:00:00 lease g0 to j1 until 10:05:00'
  - event: end
    match: 'done (?<job>\S+)'
    sample: '2026-03-01 10:00:00 done j1'
"""


@pytest.fixture
def files(tmp_path):
    def files(rules, *lines):
        (tmp_path / "f.yaml").write_text(rules)
        (tmp_path / "log").write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / "f.yaml", tmp_path / "log"

    return files


def started(job, ts=1772359200.5, **more):
    fields = {"op": "restart", "ok": True, "job": {"id": job}, "host": "n1", "meta": {"ts": ts}}
    return json.dumps({**fields, "devices": [{"index": 0}, {"index": 3}], **more})


def test_json_is_read_alone_and_inside_a_text_line(files):
    ended = (
        at(9) + ' {pid 7} [done] {"note": "a } \\" {", "job": {"id": "\\u00e9"}, "op": "end"} {x}'
    )
    holds = ask("timeline", "--strict", "--format", *files(JSON_RULES, started("é"), ended))[
        "holds"
    ]
    assert [(h["job"], h["node"], h["gpu"], h["start"], h["end"]) for h in holds] == [
        ("é", "n1", gpu, at(0.5), at(9)) for gpu in "03"
    ]


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        (started(2**63), "caught"),
        (started("a", padding="x" * 50000), "caught"),
        (started("a", ok=False), "unmatched"),
        (started("a")[:-3], "unmatched"),
        (started(None), "unreadable"),
        (started("a", ts="noon"), "unreadable"),
    ],
    ids=["big-id", "long", "other-value", "cut", "no-job", "bad-time"],
)
def test_no_line_of_json_is_lost_without_a_word(files, line, outcome):
    assert (
        ask("formats", "test", *files(JSON_RULES + "continuation: true", line))["totals"][outcome]
        == 1
    )


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("{host}", "{hots}", "f.yaml:7: no sample has a value in the JSON field 'hots'"),
        ("{op: end}", "op", "f.yaml:11: json takes fields"),
        ("{op: end}", "{op: stop}", "f.yaml:13: the sample does not match"),
        ("name: j", "name: j\npriority: low", "f.yaml:2: priority is lower-wins or higher-wins"),
    ],
)
def test_a_mistake_names_its_line(files, old, new, complaint):
    assert (
        complaint in run("formats", "test", *files(JSON_RULES.replace(old, new)), status=2).stderr
    )


@pytest.mark.parametrize(
    ("line", "malformed", "confidence"),
    [
        ('  File "m.py", line 3, in j1', 0, "proven"),
        ("   0: a frame of j1", 0, "proven"),
        ("RuntimeError: done j1", 0, "suspected"),
        ("2026-03-01 10:0x:00 done j1", 1, "suspected"),
        ("2026-03-01 10:00:05 what j1", 1, "suspected"),
    ],
)
def test_a_continuation_is_no_event_and_hides_no_damaged_record(files, line, malformed, confidence):
    lines = [f"{at(0)} start j1 on g0", line, f"{at(10)} start j2 on g0", f"{at(20)} done j1"]
    report = ask("check", "--format", *files(TEXT_RULES, *lines, f"{at(30)} done j2"))
    assert report["sources"][0]["malformed"] == malformed
    assert summary(report) == [("double-allocation", ["j2", "j1"], "g0", confidence)]


@pytest.mark.parametrize(
    ("stamp", "until", "expires"),
    [
        ("2026-03-01 10:00:00", "10:05:00", "2026-03-01T09:05:00.000Z"),
        ("2026-03-01 23:58:00", "00:03:00.250", "2026-03-01T23:03:00.250Z"),
        ("2026-03-01 10:00:00", "09:50:00", "2026-03-01T08:50:00.000Z"),
        ("2026-03-01 10:00:00-05:00", "22:00:00", "2026-03-02T03:00:00.000Z"),
        ("2026-10-25 02:58:00", "02:03:00", "2026-10-25T01:03:00.000Z"),
    ],
)
def test_an_expiry_may_be_a_time_of_day(files, stamp, until, expires):
    log = files(TEXT_RULES, f"{stamp} lease g0 to j1 until {until}")
    query = "select expires from leases"
    assert ask("sql", query, "--tz", "Europe/Amsterdam", "--format", *log)["rows"] == [
        {"expires": expires}
    ]


def confirmed(draft):
    """The draft with each rule for an assign or an end taken out of its comment."""
    rule = r"^# (- event: (?:assign|end) .*)\n# (.*)\n# (.*)(?:\n# (.*))?"
    return re.sub(rule, lambda found: "\n".join(filter(None, found.groups())), draft, flags=re.M)


@pytest.mark.parametrize(
    "spell",
    [
        lambda t, verb, job, gpu: f"2026/03/01 10:00:{t:02} {verb} {job} (d\u2028é) on {gpu}.",
        lambda t, verb, job, gpu: (
            f"INFO [01.03.2026 10:00:{t:02}] event={verb} job={job} gpu={gpu}"
        ),
        lambda t, verb, job, gpu: json.dumps(
            {"ts": 1772359200 + t, "event": verb, "job": job, "gpu": gpu}
        ),
    ],
    ids=["text", "key-value", "json"],
)
def test_a_draft_reads_the_log_once_its_rules_are_confirmed(files, spell):
    lines = []
    for n in range(5):
        lines += [
            spell(2 * n + i, verb, f"job-{n}", "gpu-0")
            for i, verb in enumerate(["started", "finished"])
        ]
    rules, log = files("", *lines, "Traceback (most recent call last):")
    draft = run("formats", "draft", log, status=0).stdout
    assert yaml.safe_load(draft)["rules"] is None
    rules.write_text(draft)
    assert ask("formats", "test", rules, log)["totals"]["unmatched"] == 10
    rules.write_text(confirmed(draft))
    holds = ask("timeline", "--strict", "--format", rules, log)["holds"]
    assert [(h["job"], h["start"], h["end"]) for h in holds] == [
        (f"job-{n}", at(2 * n), at(2 * n + 1)) for n in range(5)
    ]


def test_a_draft_counts_every_line_and_merges_names(files):
    result = ask("formats", "draft", CORPUS / "manager/three-bugs/homegrown.log")
    assert sum(t["count"] for t in result["templates"]) + result["unstamped"] == 1050
    _, log = files("", *(f"{at(1)} login by {name} refused" for name in ["ann", "bo", "cy"]))
    assert [t["count"] for t in ask("formats", "draft", log)["templates"]] == [3]


def test_a_log_without_stamps_cannot_be_drafted(files):
    assert "log:1: " in run("formats", "draft", files("", "hello")[1], status=2).stderr
