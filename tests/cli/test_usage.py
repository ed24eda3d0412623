"""usage: which samples are a job's, what is said of them, and the four forms."""

import csv
import io
import json
from datetime import datetime
from xml.etree import ElementTree

import pytest
from harness import CORPUS, SHARED, ask, at, native, needs_shared, run

GIB = 1 << 20
SVG = "{http://www.w3.org/2000/svg}"
START = "0 submit job=7.head host_mem_mb=16384\n0 assign job=7.head gpu=n1/0\n"


def memory(gibibytes, extra="", first=60):
    """A sample a minute."""
    return "".join(
        f"{first + 60 * n} sample job=7.head metric=mem_kb value={value * GIB} {extra}\n"
        for n, value in enumerate(gibibytes)
    )


def usage(scene, *options, job="7"):
    return ask("usage", "--job", job, "-", *options, stdin=native(scene))


def shown(scene, *options, job="7"):
    return run("usage", "--job", job, "-", *options, stdin=native(scene), status=0).stdout


def test_a_leak_that_passed_its_request():
    scene = START + memory(range(10, 20))
    result = usage(scene)
    assert result["job"] == "7.head"
    assert [(s["time"], s["metric"], s["value"], s["line"]) for s in result["samples"]] == [
        (at(60 + 60 * n), "mem_kb", (10 + n) * GIB, 3 + n) for n in range(10)
    ]
    (series,) = result["series"]
    assert (series["peak"], series["peak_time"]) == (19 * GIB, at(600))
    assert series["growth_per_minute"] == pytest.approx(GIB, rel=1e-5)
    assert series["bounds"] == [
        {
            "kind": "request",
            "value": 16 * GIB,
            "last_below": at(420),
            "passed": at(480),
            "forecast": None,
        }
    ]
    text = shown(scene)
    assert "growing 1 GiB a minute" in text
    assert "passed its request of 16 GiB between 10:07:00 and 10:08:00" in text
    assert "█" in text and "╌" in text


def test_a_leak_that_will_pass_its_request():
    scene = START + memory(range(1, 7))
    assert usage(scene)["series"][0]["bounds"][0]["forecast"] == at(960)
    assert "at this rate it passes its request of 16 GiB at about 10:16:00" in shown(scene)
    assert "had it run on" in shown(scene + "400 end job=7.head\n")


@pytest.mark.parametrize(
    "values",
    [
        [1, 3, 5, 7, 9] + [9] * 7,
        [2] * 9 + [8] * 3,
        [8, 9, 8, 9.2, 8.1, 9, 8.4, 9.3, 8.2, 9.4],
        [1, 9],
        [9, 8, 7, 6, 5],
    ],
    ids=["start-up", "one step", "noise", "two samples", "falling"],
)
def test_what_only_looks_like_a_leak_gets_no_forecast(values):
    (bound,) = usage(START + memory(values))["series"][0]["bounds"]
    assert (bound["passed"], bound["forecast"]) == (None, None)
    assert "the highest sample is" in shown(START + memory(values))


def test_bounds():
    def bounds(scene):
        return [
            (bound["kind"], bound["value"] / GIB) for bound in usage(scene)["series"][0]["bounds"]
        ]

    assert bounds(START + memory([1], f"reference={20 * GIB}")) == [("request", 16), ("limit", 20)]
    assert bounds(START + memory([1], f"reference={16 * GIB}")) == [("request", 16)]
    assert bounds(memory([1])) == []
    two_nodes = START.replace("16384", "16384 node_count=2")
    assert bounds(two_nodes + memory([1])) == [("request", 32)]
    assert bounds(two_nodes + memory([1], "node=n1")) == [("request", 16)]
    assert "by the first sample" in shown(START + memory([17]))


def test_each_run_has_its_own_series():
    scene = (
        START
        + memory([1, 2])
        + "130 requeue job=7.head\n200 assign job=7.head gpu=n1/0\n210 requeue job=7.head\n"
    )
    scene += memory([5], first=250) + "300 assign job=7.head gpu=n1/0\n" + memory([3], first=310)
    scene += "320 end job=7.head status=done\n" + memory([4], first=330)
    result = usage(scene)
    assert [(s["run"], s["value"] / GIB) for s in result["samples"]] == [
        (None, 5),
        (1, 1),
        (1, 2),
        (3, 3),
        (3, 4),
    ]
    assert result["runs"][3] == {"run": 3, "start": at(300), "end": at(320), "status": "done"}
    assert "run 2, from 2026-03-01 10:03:20 UTC to 10:03:30\n  no samples" in shown(scene)


def test_a_gpu_reading_belongs_to_its_sole_holder():
    scene = """
        0 gpu gpu=n1/0 node=n1 mem_mb=16384
        0 sample gpu=n1/0 metric=gpu_mem_kb value=1
        1 assign job=7 gpu=n1/0
        2 sample gpu=n1/0 metric=gpu_mem_kb value=2
        2 sample gpu=n1/1 metric=gpu_mem_kb value=3
        3 assign job=8 gpu=n1/0
        4 sample gpu=n1/0 metric=gpu_mem_kb value=4
        4 sample job=8 gpu=n1/0 metric=gpu_mem_kb value=5
        5 end job=7
        6 sample gpu=n1/0 metric=gpu_mem_kb value=6
    """
    result = usage(scene)
    assert [(s["node"], s["gpu"], s["value"]) for s in result["samples"]] == [("n1", "0", 2)]
    assert result["shared_samples"] == 1
    assert (
        result["series"][0]["attributed"] and result["series"][0]["bounds"][0]["kind"] == "capacity"
    )
    assert "left out: 1 reading" in shown(scene)


@pytest.mark.parametrize(("gpu", "assumed"), [("n1/0", True), ("n1/GPU-0a1b2c3d", False)])
def test_a_reading_joined_by_index_alone_says_so(tmp_path, gpu, assumed):
    (tmp_path / "n1.csv").write_text(
        f"timestamp, index, uuid, memory.used [MiB]\n{at(5)}, 0, GPU-0a1b2c3d-4e5f, 9 MiB\n"
    )
    scene = f"0 assign job=7 gpu={gpu}\n"
    assert [series["assumed"] for series in usage(scene, tmp_path)["series"]] == [assumed]
    assert ("only if the scheduler numbers" in shown(scene, tmp_path)) == assumed


def test_the_schedulers_figures():
    scene = (
        START
        + "9 usage job=7.head run=1 value=0.1 reference=0.95 estimate=0.9\n9 usage job=7.head run=2\n"
    )
    assert [(f["reported"], f["slot"], f["estimate"]) for f in usage(scene)["figures"]] == [
        (0.1, 0.95, 0.9),
        (None,) * 3,
    ]
    text = shown(scene)
    assert "reported as 0.1; the slot's own value is 0.95" in text and "was not reported" in text
    assert "leasetrace record" in text


def test_every_metric_is_drawn():
    scene = START + "".join(
        f"{60 * n} sample job=7.head metric={metric} value={value}\n"
        for n in range(1, 6)
        for metric, value in [
            ("watts", -n),
            ("walltime_s", 60 * n),
            ("cpu_s", 240 * n),
            ("gpu_util", 0.5),
        ]
    )
    text = shown(scene)
    assert "mean 50%" in text and "4.0 CPUs busy" in text
    assert (
        text.index("GPU use")
        < text.index("CPU time")
        < text.index("wall time")
        < text.index("watts")
    )
    assert text.count("└") == 3
    assert {s["metric"] for s in usage(scene, "--metric", "cpu_s,watts")["samples"]} == {
        "cpu_s",
        "watts",
    }


def curves(svg):
    return [
        path.get("d")
        for path in ElementTree.fromstring(svg).iter(f"{SVG}path")
        if path.get("fill") == "none"
    ]


def test_the_svg_keeps_spikes_and_holes_and_stays_small():
    values = [1] * 5000
    values[2500] = 16
    svg = shown(START + memory(values) + memory([1] * 100, first=400000), "--as", "svg")
    (curve,) = curves(svg)
    request = next(
        p for p in ElementTree.fromstring(svg).iter(f"{SVG}path") if p.get("stroke-dasharray")
    )
    assert f"V{request.get('d').split()[1].split('H')[0]}" in curve
    assert curve.count("M") == 2 and len(svg) < 20000


@pytest.mark.parametrize(
    "values", [(0, 0, 0), (1e308, -1e308, 1e308), (1e-300, 2e-300, 0), (-1e40, -1e40, -1e40)]
)
def test_extreme_values(values):
    metrics = ("mem_kb", "cpu_s", "gpu_util", "x")
    scene = START + "".join(
        f"{n} sample job=7.head metric={m} value={v}\n"
        for n, v in enumerate(values)
        for m in metrics
    )
    assert len(usage(scene)["samples"]) == 12
    assert shown(scene).count("└") == 4
    drawn = curves(shown(scene, "--as", "svg"))
    assert len(drawn) == 4 and "nan" not in "".join(drawn)


def test_names_cannot_run_in_a_spreadsheet_or_a_browser():
    job = "=1+<b>,\x07&"
    scene = f"0 sample job={job} node=@n metric=mem_kb value=-1 reference=9\n"
    rows = list(csv.reader(io.StringIO(shown(scene, "--as", "csv", job=job))))
    assert rows == [
        ["time", "job", "run", "node", "gpu", "metric", "value", "request", "limit"],
        [at(0), "'=1+<b>, &", "", "'@n", "", "mem_kb", "-1", "", "9"],
    ]
    assert (
        ElementTree.fromstring(shown(scene, "--as", "svg", job=job))[0].text
        == "Usage of job =1+<b>,\\x07&"
    )
    assert "\x07" not in shown(scene, job=job)


def test_output_files(tmp_path):
    log = tmp_path / "a.log"
    log.write_text(native(START + memory([1, 2])))
    for name in ("u.svg", "u.csv", "u.json"):
        run("usage", "--job", "7", log, "-o", tmp_path / name, status=0)
    assert len(curves((tmp_path / "u.svg").read_text())) == 1
    assert (tmp_path / "u.csv").read_text().splitlines()[
        1
    ] == f"{at(60)},7.head,1,,,mem_kb,{GIB},{16 * GIB},"
    assert len(json.loads((tmp_path / "u.json").read_text())["samples"]) == 2
    assert "one of the inputs" in run("usage", "--job", "7", log, "-o", log, status=2).stderr


def test_mistakes():
    log = native("0 submit job=5.0\n0 submit job=5.1\n0 submit job=61\n")
    assert "5.0" in run("usage", "--job", "5", "-", stdin=log, status=2).stderr
    assert "'6'" in run("usage", "--job", "6", "-", stdin=log, status=2).stderr
    assert (
        "--as takes" in run("usage", "--job", "61", "--as", "png", "-", stdin=log, status=2).stderr
    )
    assert "needs --job" in run("usage", "-", stdin=log, status=2).stderr


@needs_shared
def test_the_torque_leak():
    case = SHARED / "incidents/torque/qstat-poll"
    result = ask(
        "usage", "--job", "702", "--metric", "mem_kb", "--tz", "Europe/Brussels", case / "logs"
    )
    truth = [
        row.split("\t")
        for row in (case / "truth/memory.tsv").read_text().splitlines()
        if row.startswith("702.")
    ]
    assert [
        (datetime.fromisoformat(s["time"]).timestamp() * 1000, s["value"])
        for s in result["samples"]
    ][:-1] == [(int(time), int(value)) for _, time, value in truth]
    (bound,) = result["series"][0]["bounds"]
    assert (bound["kind"], bound["value"]) == ("request", 16 * GIB) and bound["passed"]


def test_a_closing_figure_counts_if_it_is_a_new_peak():
    logs = CORPUS / "torque/qstat-poll/logs"
    leaking = ask("usage", "--job", "702", "--metric", "mem_kb", logs)
    assert leaking["samples"][-1]["value"] == 19968000
    assert leaking["samples"][-1]["time"] == leaking["runs"][0]["end"]
    assert "peak 19.0 GiB at 10:55:00" in run("usage", "--job", "702", logs).stdout
    lower = (logs / "qstat-f.poll").read_text().replace("mem = 19968000kb", "mem = 19000000kb")
    level = ask("usage", "--job", "702", "--metric", "mem_kb", "-", stdin=lower)
    assert len(level["samples"]) == len(leaking["samples"]) - 1
