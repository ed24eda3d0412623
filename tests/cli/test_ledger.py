"""ledger-mismatch, and nvidia-smi's CSV."""

import pytest
from batch import check, local, malformed, write
from harness import ask, at, coverage, native, run, summary

UUIDS = [f"GPU-0000000{n}-aaaa-bbbb-cccc-dddddddddddd" for n in range(3)]
HEADER = "timestamp, index, uuid, memory.used [MiB], memory.total [MiB], utilization.gpu [%]\n"
SCENE = """
0 gpu gpu=n1/0,n1/1
0 submit job=a
0 assign job=a gpu=n1/0 leased=true
1000 end job=a
5000 submit job=z
"""


def judged(*readings, scene=SCENE):
    lines = sorted(
        filter(str.strip, [*scene.splitlines(), *readings]), key=lambda line: float(line.split()[0])
    )
    return check(native("\n".join(lines)))


def busy(gpu, *times, more=""):
    return [f"{t} device gpu=n1/{gpu} mem_mb=900 {more}" for t in times]


def test_lasting_use_of_a_gpu_that_nobody_holds_is_one_finding():
    report = judged(*busy(1, 100, 200, 300), "400 device gpu=n1/1 mem_mb=0")
    assert summary(report) == [("ledger-mismatch", [], "1", "proven")]
    assert (report["findings"][0]["start"], report["findings"][0]["end"]) == (at(100), at(300))


def test_one_reading_is_only_a_suspicion():
    assert summary(judged(*busy(1, 100))) == [("ledger-mismatch", [], "1", "suspected")]


def test_a_process_that_outlives_its_job_names_the_job():
    report = judged(*busy(0, 900, 1010, 1100, 1200))
    assert summary(report) == [("ledger-mismatch", ["a"], "0", "proven")]
    assert report["findings"][0]["cause"] == "process-outlived-job"


@pytest.mark.parametrize(
    "readings",
    [
        busy(0, 100, 200, 1010),
        ["100 device gpu=n1/1 mem_mb=11", "200 device gpu=n1/1 mem_mb=11"],
        [*busy(1, 100, 200), "0 submit job=b", "102 assign job=b gpu=n1/1 leased=true"],
        [*busy(1, 100, 200), "0 submit job=b", "50 assign job=b nodes=n1:1 leased=true"],
        busy(1, 100, 200, more="status=allocated"),
    ],
    ids=[
        "held or just left",
        "idle driver",
        "start on a slower clock",
        "held but unnamed",
        "allocated",
    ],
)
def test_look_alikes(readings):
    report = judged(*readings)
    assert report["findings"] == []
    assert coverage(report, "ledger-mismatch")["status"] == "checked"


@pytest.mark.parametrize(
    ("readings", "reason"),
    [
        ([], "nothing here is from the GPUs"),
        (busy(1, 6000, 7000), "does not cover"),
        ([*busy(1, 2000, 3000), "4000 gap"], "does not cover"),
        (["100 device gpu=n9/0 mem_mb=900"], "does not cover"),
        (["100 device gpu=lost mem_mb=900"], "unknown node"),
    ],
)
def test_what_cannot_be_compared_is_said(readings, reason):
    report = judged(*readings)
    assert report["findings"] == []
    assert coverage(report, "ledger-mismatch")["status"] == "not-checked"
    assert reason in coverage(report, "ledger-mismatch")["reason"]


def test_a_log_that_begins_mid_job_cannot_prove_a_gpu_free():
    assert summary(judged("1 end job=old", *busy(1, 100, 1100))) == [
        ("ledger-mismatch", [], "1", "suspected")
    ]


def smi(*used, times=(100, 200)):
    return HEADER + "".join(
        f"{local(t, '%Y/%m/%d %H:%M:%S')}.00{gpu}, {gpu}, {UUIDS[gpu]}, {mib} MiB, 16000 MiB, 50 %\n"
        for t in times
        for gpu, mib in enumerate(used)
    )


@pytest.mark.parametrize(
    ("used", "found"),
    [
        ((900, 0), []),
        ((900, 900), [("ledger-mismatch", [], "1", "proven")]),
        ((0, 900), [("ledger-mismatch", [], "1", "suspected")]),
    ],
)
def test_an_index_proves_nothing_but_a_count_does(tmp_path, used, found):
    report = ask(
        "check", "--tz", "UTC", write(tmp_path, log=native(SCENE), **{"smi-n1.csv": smi(*used)})
    )
    assert summary(report) == found
    assert coverage(report, "ledger-mismatch")["status"] == "partial"


def test_readings_in_an_assumed_zone_prove_nothing(tmp_path):
    report = ask("check", write(tmp_path, log=native(SCENE), **{"smi-n1.csv": smi(900, 900)}))
    assert summary(report) == [("ledger-mismatch", [], "1", "suspected")]
    assert "give --tz" in coverage(report, "ledger-mismatch")["reason"]


def test_a_uuid_joins_whatever_the_file_is_called(tmp_path):
    scene = SCENE.replace("n1/0", f"n1/{UUIDS[0][:12]}").replace("n1/1", f"n1/{UUIDS[1][:12]}")
    report = ask("check", "--tz", "UTC", write(tmp_path, log=native(scene), anything=smi(0, 900)))
    assert summary(report) == [("ledger-mismatch", [], UUIDS[1][:12], "proven")]
    assert coverage(report, "ledger-mismatch")["status"] == "checked"


def test_where_gpus_are_only_counted_the_node_is_named(tmp_path):
    scene = SCENE.replace("gpu gpu=n1/0,n1/1", "node node=n1 gpus=3").replace(
        "gpu=n1/0", "nodes=n1:1"
    )
    write(tmp_path, log=native(scene), n1__csv=smi(0, 900, 900))
    assert summary(ask("check", "--tz", "UTC", tmp_path)) == [
        ("ledger-mismatch", [], None, "proven")
    ]
    assert ask("check", "--tz", "UTC", write(tmp_path, n1__csv=smi(0, 0, 900)))["findings"] == []


@pytest.mark.parametrize(
    ("path", "is_joined"),
    [("n1/smi.csv", True), ("x/n1.example.csv", True), ("x/n10.csv", False), ("x/smi.csv", False)],
)
def test_the_node_comes_from_the_path_or_stays_unknown(tmp_path, path, is_joined):
    (tmp_path / path).parent.mkdir()
    (tmp_path / path).write_text(smi(900, 900))
    assert (
        len(ask("check", "--tz", "UTC", write(tmp_path, log=native(SCENE)))["findings"])
        == is_joined
    )


def test_recorded_processes_find_their_gpu_through_the_list_of_gpus(tmp_path):
    rows = (
        f"1, python, {UUIDS[0]}, 900 MiB\n2, a,b, {UUIDS[1]}, [N/A]\n3, Xorg, {UUIDS[1]}, 4 MiB\n"
    )
    polls = "".join(
        f"# leasetrace poll {at(t)}\npid, process_name, gpu_uuid, used_gpu_memory [MiB]\n{rows}"
        for t in (100, 200)
    )
    report = ask(
        "check",
        "--tz",
        "UTC",
        write(tmp_path, log=native(SCENE), n1__csv=smi(0, 0, times=[10]), apps=polls),
    )
    assert (summary(report), malformed(report)) == ([("ledger-mismatch", [], "1", "proven")], 0)
    assert "process 2" in report["findings"][0]["message"]


def test_a_host_column_and_no_header(tmp_path):
    rows = "".join(f"n1.example, {at(t)}, {gpu}, 900\n" for t in (100, 200) for gpu in (0, 1))
    options = ("--format", "nvidia-smi", write(tmp_path, log=native(SCENE), rows=rows))
    report = ask("check", "--columns", "host,timestamp,index,memory.used", *options)
    assert summary(report) == [("ledger-mismatch", [], "1", "proven")]


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ("index, memory.used [MiB]\n0, 5 MiB\n", "no timestamp"),
        ("timestamp, memory.used [MiB]\n2026/03/01 10:00:00.000, 5 MiB\n", "which GPU"),
        (smi(1) + "Unable to determine the device handle\n", ":4: not a row"),
    ],
)
def test_unusable_tables(table, complaint):
    assert complaint in run("check", "--strict", "-", stdin=table, status=2).stderr
