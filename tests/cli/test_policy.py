"""The checks under the user's policy, and the policy that `diagnose` infers."""

import pytest
import yaml
from harness import ask, coverage, native, run
from simulated import demand, play


@pytest.fixture
def under(tmp_path):
    """Runs a command on a scene, under a policy."""

    def under(policy, scene, *command):
        (tmp_path / "policy.yaml").write_text(policy)
        log = native(scene.replace(";", "\n"))
        return ask(*command or ["check"], "--policy", tmp_path / "policy.yaml", "-", stdin=log)

    return under


def causes(report):
    return [finding["cause"] for finding in report["findings"]]


def start(time, job, gpus, request=""):
    count = gpus.count(",") + 1
    return f"{time} submit job={job} gpus={count} {request}; {time} assign job={job} gpu={gpus};"


# Each node's victims are the best by one key: priority, number, tier or start.
FOUR_NODES = (
    "0 gpu gpu=low/0,low/1,one/0,one/1,liked/0,liked/1,young/0,young/1;"
    + start(1, "low0", "low/0", "priority=1")
    + start(1, "low1", "low/1", "priority=1")
    + start(2, "one0", "one/0,one/1", "priority=3")
    + start(3, "liked0", "liked/0", "priority=4")
    + start(3, "liked1", "liked/1", "priority=4")
    + start(4, "young0", "young/0", "priority=2")
    + start(4, "young1", "young/1", "priority=2")
    + "9 submit job=big gpus=2 priority=9 prefer_gpus=liked/0,liked/1;"
)


def preempt_on(node):
    victims = ["one0"] if node == "one" else [f"{node}0", f"{node}1"]
    preemptions = "".join(f"9 preempt job={victim} by=big;" for victim in victims)
    return FOUR_NODES + preemptions + f"9 assign job=big gpu={node}/0,{node}/1"


@pytest.mark.parametrize(
    ("victims", "node", "cause"),
    [
        ("victim-priority", "low", None),
        ("victim-priority", "one", "lower-priority"),
        ("fewest-victims, victim-priority", "one", None),
        ("fewest-victims, victim-priority", "low", "fewer-victims"),
        ("tier, victim-priority", "liked", None),
        ("tier, victim-priority", "low", "preferred-gpu"),
        ("latest-start, victim-priority", "young", None),
        ("latest-start, victim-priority", "low", None),
        ("latest-start, victim-priority", "liked", "lower-priority"),
        ("latest-start", "low", None),
        ("", "liked", None),
    ],
)
def test_victims_are_compared_by_the_stated_keys(under, victims, node, cause):
    assert causes(under(f"victims: [{victims}]", preempt_on(node))) == [cause] * bool(cause)


def test_explain_agrees_with_check(under):
    explain = ["explain", "--job", "big"]
    assert '"same"' in str(under("victims: [tier]", preempt_on("liked"), *explain)).replace(
        "'", '"'
    )
    assert "fewer victims" not in str(under("victims: [tier]", preempt_on("young"), *explain))


def counted(job, node, gpus, priority):
    return (
        f"1 submit job={job} gpus={gpus} types=t priority={priority};"
        f"1 book booking={job} job={job} node={node} gpus={gpus} type=t;"
        f"1 assign job={job} nodes={node}:{gpus} booking={job};"
    )


@pytest.mark.parametrize(
    ("victims", "expected"),
    [
        ("victim-priority, fewest-victims", []),
        ("fewest-victims, victim-priority", ["fewer-victims"]),
    ],
)
def test_the_keys_apply_where_gpus_are_only_counted(under, victims, expected):
    scene = (
        "0 node node=n1 gpus=2 counted_gpus=t:2; 0 node node=n2 gpus=2 counted_gpus=t:2;"
        + counted("a", "n1", 1, 1)
        + counted("b", "n1", 1, 1)
        + counted("c", "n2", 2, 2)
        + "9 submit job=big gpus=2 types=t priority=9; 9 preempt job=a by=big;"
        "9 preempt job=b by=big; 9 assign job=big nodes=n1:2"
    )
    assert causes(under(f"victims: [{victims}]", scene)) == expected


@pytest.mark.parametrize(
    ("placement", "size", "found"),
    [
        ("tier, smallest-memory", 80, True),
        ("smallest-memory, tier", 80, False),
        ("smallest-memory, tier", 40, True),
        ("smallest-memory", 40, False),
    ],
)
def test_a_smaller_gpu_can_excuse_a_preference(under, placement, size, found):
    scene = f"0 gpu gpu=got mem_mb=40; 0 gpu gpu=liked mem_mb={size};"
    report = under(f"placement: [{placement}]", scene + start(1, "a", "got", "prefer_gpus=liked"))
    assert causes(report) == ["preferred-gpu-free"] * found
    status = coverage(report, "preference-violation")["status"]
    assert status == ("checked" if "tier" in placement else "not-checked")


EQUALS = "0 gpu gpu=g0;" + start(1, "a", "g0") + "2 submit job=b; 2 preempt job=a by=b;"


def test_one_cause_can_be_skipped(under):
    assert causes(under("", EQUALS)) == ["equal-priority"]
    report = under("skip_causes: [equal-priority]", EQUALS)
    assert (causes(report), coverage(report, "priority-inversion")["status"]) == ([], "partial")
    assert causes(under("skip_causes: [equal-priority]", "0 gpu gpu=g1;" + EQUALS)) == ["free-gpu"]
    skipped = "skip_causes: [wrong-victim/lower-priority]"
    assert causes(under(skipped, preempt_on("one"))) == []
    assert causes(under(skipped + "\nvictims: [tier]", preempt_on("one"))) == ["preferred-gpu"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("skip_causes: [prefered-gpu]", "no check has the cause 'prefered-gpu'"),
        ("skip_causes: [leaked-lease/preferred-gpu]", "no check has the cause"),
        ("skip_causes: free-gpu", "is a list"),
        ("start_within: 0s", "at least 1ms"),
    ],
)
def test_a_bad_setting_names_its_line(tmp_path, line, complaint):
    (tmp_path / "p.yaml").write_text(f"grace: 1s\n{line}\n")
    error = run("check", "--policy", tmp_path / "p.yaml", "-", status=2).stderr
    assert "p.yaml:2" in error and complaint in error


def ever_more_urgent(priorities, more=""):
    scene = "0 gpu gpu=g0;" + start(1, "j0", "g0", f"priority={priorities[0]} {more}")
    for n, priority in enumerate(priorities[1:], 1):
        scene += f"{n + 1} submit job=j{n} priority={priority} {more};"
        scene += f"{n + 1} preempt job=j{n - 1} by=j{n}; {n + 1} assign job=j{n} gpu=g0;"
    return scene


def test_a_reversed_scale_is_pointed_out(under):
    scene = ever_more_urgent([4, 3, 2, 1, 0])
    assert all("may be reversed" in f["explanation"] for f in under("", scene)["findings"])
    assert "may be reversed" in under("", scene, "diagnose", "--infer-policy")["note"]
    assert under("", ever_more_urgent([4, 3, 2, 1, 0], "lower_wins=true"))["verdict"] == "clean"
    mixed = under("", ever_more_urgent([4, 3, 2, 1, 5, 6, 7]))["findings"]
    assert [finding["explanation"] for finding in mixed] == [None] * 3


@pytest.mark.parametrize(
    ("placement", "victims"),
    [
        (
            ["tier", "smallest-memory"],
            ["victim-priority", "fewest-victims", "tier", "latest-start"],
        ),
        (["smallest-memory", "tier"], ["tier", "victim-priority", "latest-start"]),
        (["smallest-memory"], ["fewest-victims", "latest-start"]),
    ],
)
def test_the_policy_that_wrote_a_log_is_inferred(tmp_path, placement, victims):
    policy = tmp_path / "policy.yaml"
    policy.write_text(yaml.safe_dump({"placement": placement, "victims": victims}))
    log = play(tmp_path / "m.log", demand(3, 400, load=1, wide=False), [], "--policy", policy)
    result = ask("diagnose", "--infer-policy", log)
    assert (result["placement"]["keys"], result["victims"]["keys"]) == (placement, victims)
    assert result["breaks"] == []
    assert result["victims"]["reproduced"] == result["victims"]["decisions"] > 20


def test_a_rare_break_is_listed_and_other_settings_are_kept(tmp_path):
    log = play(tmp_path / "m.log", demand(3, 100, wide=False), [])
    stray = "submit job=o\u2028dd prefer_gpus=g1\n", "assign job=o\u2028dd gpu=g0 leased=true\n"
    log.write_text(log.read_text() + "".join(f"2026-03-09T00:00:00Z {line}" for line in stray))
    (tmp_path / "p.yaml").write_text("lease: 1m\nstart_within: 90s\nskip_causes: [free-gpu]\n")
    done = run("diagnose", "--infer-policy", "--policy", tmp_path / "p.yaml", log, status=0)
    assert done.stdout.count("preference-violation (proven)") == 1
    written = yaml.safe_load(done.stdout)
    assert written.pop("placement")[0] == "tier" and written.pop("victims")
    assert written == {
        "lease": "60s",
        "start_within": "90s",
        "skip_causes": ["needless-preemption/free-gpu"],
    }
