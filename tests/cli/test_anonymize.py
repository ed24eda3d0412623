"""--anonymize: nothing private is left, and the faults still are."""

import gzip
import json
import re

import pytest
from harness import CORPUS, SHARED, ask, at, native, needs_shared, run
from page import findings_of, page_data, report

SCENE = """
0 gpu gpu=zebra07.quux.org/0 type=A100
0 gpu gpu=zebra07.quux.org/1 type=A100
0 gpu gpu=GPU-9f2c41d0 node=yak-3 type=V100
1 submit job=1 user=marmot@quux.org name="tapir fold" class=okapi only=zebra07.quux.org,gnu9
1 assign job=1 gpu=zebra07.quux.org/0 cwd=/home/marmot/narwhal
2 submit job=2 user=wombat name=dugong ranks=zebra07.quux.org:2,GPU-9f2c41d0:1.5
2 assign job=2 gpu=zebra07.quux.org/0 acct=quokka via=10.20.30.40 on=zebra07 for=wombat(4711)
3 health node=yak-3 healthy=false text="ask pangolin, see /srv/ibex.txt"
9 end job=1
9 end job=2
9 the line of axolotl is malformed
"""
SECRETS = """zebra quux 9f2c41d0 yak marmot tapir okapi gnu9 narwhal wombat dugong quokka 10.20.30
    4711 pangolin ibex axolotl capybara lemur""".split()


@pytest.fixture
def logs(tmp_path):
    folder = tmp_path / "capybara"
    folder.mkdir()
    (folder / "lemur-zebra07.log").write_text(native(SCENE))
    (folder / "lemur.txt").write_text("nothing that can be read\n")
    return folder


def leaks(text, secrets=SECRETS):
    return [secret for secret in secrets if secret in text.lower()]


def contents(folder):
    return "".join(path.read_text() for path in sorted(folder.rglob("*")) if path.is_file())


def scrubbed(*lines, scene=""):
    """What becomes of each line, as the text of a note."""
    events = [{"time": at(5), "event": "note", "text": line} for line in lines]
    for line in filter(None, scene.splitlines()):
        kind, *pairs = line.split()
        events.insert(0, {"time": at(0), "event": kind, **dict(p.split("=") for p in pairs)})
    log = "".join(json.dumps(event) + "\n" for event in events)
    trace = json.loads(report("perfetto", "--anonymize", "-", stdin=log))
    return [e["name"] for e in trace["traceEvents"] if e.get("cat") == "note"]


@pytest.mark.parametrize("form", ["html", "markdown", "perfetto"])
def test_no_name_is_left_in_a_report(logs, form):
    assert {"zebra", "wombat", "pangolin"} <= set(leaks(report(form, logs)))
    assert leaks(report(form, "--anonymize", logs)) == []


def test_a_case_file_is_anonymized_like_its_logs(logs, tmp_path):
    run("ingest", "--db", tmp_path / "lemur.db", logs, status=0)
    assert report("html", "--anonymize", tmp_path / "lemur.db") == report(
        "html", "--anonymize", logs
    )


def test_evidence_uses_the_pseudonyms_of_the_finding(logs):
    finding = page_data(report("html", "--anonymize", logs))["groups"][0]["findings"][0]
    assert (finding["check"], finding["jobs"]) == ("double-allocation", ["2", "1"])
    assert (finding["node"], finding["gpu"]) == ("host-3", "0")
    newcomer = next(line for line in finding["evidence"] if "job=2" in line["text"])
    assert re.fullmatch(r"path-\d/word-\d+-host-3\.log", newcomer["path"])
    assert re.fullmatch(
        rf"{at(2)} assign job=2 gpu=host-3/0 acct=word-\d+ \S+=address-1 on=host-3 "
        r"for=user-2\(id-\d\)",
        newcomer["text"],
    )


def test_the_allocators_command_is_left_out(logs):
    command = f"python3 {CORPUS.parent}/examples/allocator/allocator.py # wombat"
    for form in ("html", "markdown"):
        assert "wombat" in report(form, "--allocator", command, CORPUS / "manager/clean/logs")
        hidden = report(form, "--anonymize", "--allocator", command, CORPUS / "manager/clean/logs")
        assert "wombat" not in hidden and "allocator.py" not in hidden


def test_a_shrunk_case_keeps_its_fault_and_no_name(logs, tmp_path):
    for name, options in [("plain", []), ("hidden", ["--anonymize"])]:
        run("shrink", "--finding", 1, "-o", tmp_path / name, *options, logs, status=0)
    assert "wombat" in contents(tmp_path / "plain")
    assert leaks(contents(tmp_path / "hidden")) == []
    found = ask("check", tmp_path / "hidden/logs")["findings"]
    assert [(f["check"], f["node"]) for f in found] == [("double-allocation", "host-3")]


@pytest.mark.parametrize("lone_log", [True, False])
def test_an_emitted_log_has_the_same_pseudonyms(logs, lone_log):
    source = logs / "lemur-zebra07.log" if lone_log else logs
    emitted = run("replay", "--emit", "-", "--anonymize", source).stdout
    assert leaks(emitted) == []
    assert "job=1 user=user-1 priority=0 only=host-3,host-1 class=class-1 name=name-1" in emitted
    assert "ranks=host-3:2,GPU-id-1:1.5" in emitted
    assert "gpu=GPU-id-1 node=host-2 type=V100" in emitted
    assert ask("check", "-", stdin=emitted)["verdict"] == "clean"


def test_replay_refuses_to_anonymize_nothing(logs):
    assert "--emit" in run("replay", "--anonymize", logs, status=2).stderr


@pytest.mark.parametrize(
    "line, expected",
    [
        ("[2026-03-01T10:00:06.917] sched: Allocate JobId=3 #CPUs=1 mem=2G", None),
        ("slot1_2: Changing activity: Idle -> Busy", None),
        ("File=/dev/nvidia[0-3] gres/gpu=2 DevicePciBusId 0000:17:00.0", None),
        ("node12 user7 u123456 Zoë 张伟", "id-1 id-2 id-3 word-1 word-2"),
        ("zebra and zebra, not Zebra", "word-1 and word-1, not word-2"),
        ("from master.cluster.quux.org", "from word-1"),
        ("NodeList=gpu[01-03,07] node-[1-2]", "NodeList=id-1,id-2,id-3,id-4 id-5,id-6"),
        ("gres_bit_alloc[0]:0-1 of 4", None),
        ("<10.0.0.7:9618?addrs=10.0.0.7-9618>", "<address-1:9618?addrs=address-1-9618>"),
        ("at 2001:620::17 and 00:11:22:33:44:55", "at address-1 and address-2"),
        ('in /data/new/model, ~/work and "\\/data\\/job"', 'in path-1, path-2 and "path-3"'),
        ("uid 2003, GroupId=2003, CANCELLED by 2003", "uid id-1, GroupId=id-1, CANCELLED by id-1"),
        ('Account=energy "group": "power"', 'Account=word-1 "group": "word-2"'),
        ("job-35 on gpu-2 is new-b, and GPU_81378455", "job-35 on gpu-2 is word-1, and GPU_id-1"),
        ("a double-allocation by memory-test", "a double-allocation by word-1"),
        ("host-1 is not zebra", "id-1 is not word-1"),
    ],
)
def test_text_that_no_parser_understood(line, expected):
    assert scrubbed(line) == [expected or line]


def test_names_that_are_also_words_or_numbers():
    scene = "submit job=1 user=master name=running\nsubmit job=2 user=50123\nnode node=node-1"
    lines = ["master is running on node-1, not node-12", "master=50123 job 2", "node-[1,12]"]
    assert scrubbed(*lines, scene=scene) == [
        "user-2 is running on host-1, not id-1",
        "master=user-1 job 2",
        "host-1,id-1",
    ]


def shape(findings):
    return sorted((f["check"], f["confidence"], f["start"], f["cause"] or "") for f in findings)


def assert_same_faults(*args):
    plain, hidden = (page_data(report("html", *args, *more)) for more in ([], ["--anonymize"]))
    assert shape(findings_of(plain)) == shape(findings_of(hidden))
    assert len(plain["lanes"]) == len(hidden["lanes"])
    assert plain.get("replay", {}).get("replayed") == hidden.get("replay", {}).get("replayed")


@pytest.mark.parametrize("case", ["manager/every-check", "manager/three-bugs", "torque/qstat-poll"])
def test_the_findings_and_the_replay_stay_the_same(case):
    assert_same_faults(CORPUS / case / "logs")


def test_a_job_named_like_a_check_changes_no_finding(tmp_path):
    scene = SCENE.replace("dugong", "double-allocation")
    scene += "9 note job=2 check=double-allocation cause=failed-launch doubt=true"
    (tmp_path / "scene.log").write_text(native(scene))
    assert ask("check", tmp_path)["findings"][0]["cause"] == "failed-launch"
    assert_same_faults(tmp_path)


# Every user, host, address, account and folder of the test clusters, and some of their job names.
REAL = re.compile(
    r"user\d|gpu0\d|\b[ae]p0\d|lab\.example|127\.0\.0\.|/home|/var/|research|\(200\d\)|[uU]id.200\d"
    r"|old-[ab]\b|new-[ab]\b|train\.sh|gpujob|monitor-late|stock-long|GPU.[0-9a-f]{8}"
)


def real_lines(folder):
    """One line of each shape, from every file."""
    lines = {}
    for path in sorted(filter(lambda path: path.is_file(), folder.rglob("*"))):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for line in filter(str.strip, data.decode().splitlines()):
            lines.setdefault(re.sub(r"\d", "0", line), line)
    return list(lines.values())


@needs_shared
@pytest.mark.parametrize("case", ["slurm/double-grestypes", "htcondor/usage"])
def test_any_line_of_real_logs_is_safe_to_quote(case):
    lines = real_lines(SHARED / "incidents" / case / "logs")
    assert sum(bool(REAL.search(line)) for line in lines) > 50
    hidden = scrubbed(*lines)
    assert len(hidden) == len(lines)
    assert [line for line in hidden if REAL.search(line)] == []


@needs_shared
@pytest.mark.parametrize(
    "case, zone",
    [
        ("slurm/double-grestypes", "UTC"),
        ("slurm/double-down-resume", "UTC"),
        ("htcondor/double-allocation", "Europe/Amsterdam"),
        ("htcondor/usage", "Europe/Amsterdam"),
    ],
)
def test_real_incidents_keep_their_faults_and_no_name(case, zone, tmp_path):
    args = "--tz", zone, SHARED / "incidents" / case / "logs"
    assert_same_faults(*args)
    run("shrink", "--finding", 1, "-o", tmp_path / "case", "--anonymize", *args, status=0)
    outputs = [report(form, "--anonymize", *args) for form in ("html", "markdown", "perfetto")]
    outputs += [run("replay", "--emit", "-", "--anonymize", *args).stdout, contents(tmp_path)]
    for output in outputs:
        assert "host-" in output
        assert REAL.findall(output) == [] and "incidents" not in output
