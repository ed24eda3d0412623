"""Slurm's choice of a node or a victim is proven wrong only if the other was usable."""

import json

import pytest
from slurm import CONF, EPOCH, Site, local, log, poll, show_job, start

STARTED = (
    "0 slurmctld version 24.11.5 started on cluster test\n0 Recovered information about 0 jobs"
)
FAST_NODE = "NodeName=n3 CPUs=16 RealMemory=65536 Gres=gpu:a100:2 Features=nvlink\n"
TIERS = {"low": 1, "mid": 5, "high": 9}
QOS = "Name|Priority|Preempt\nlow|1|\nmid|5|\nhigh|9|low,mid\n"


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def pending(job, **asks):
    return show_job(job, 900, "", JobState="PENDING", NodeList="(null)", **asks)


def missed_preference(site, asks=None, lines="", conf="", rivals="", opening=STARTED):
    """Job 1 prefers n3, which is idle, and starts on n1."""
    asks = {"Prefer": "nvlink"} | (asks or {})
    return site(
        slurm_conf=CONF + FAST_NODE + conf,
        slurmctld_log=log(opening, lines, start(100, 1)),
        poll_txt=poll(92, pending(1, **asks), rivals) + poll(102, show_job(1, 100, **asks), rivals),
    )


def confidence(site):
    found = site.findings()
    assert len(found) <= 1
    return found[0][2] if found else None


def explanation(site):
    return site.ask("check")["findings"][0]["explanation"]


@pytest.mark.parametrize(
    "asks, expected",
    [
        ({}, "proven"),
        ({"OverSubscribe": "NO", "Exclusive": "NO"}, "proven"),
        ({"OverSubscribe": "NO"}, "suspected"),
        ({"OverSubscribe": "NO", "Exclusive": "NODE"}, "suspected"),
        ({"ReqTRES": "cpu=1,mem=64G,node=1", "MinMemoryNode": "0"}, "suspected"),
        ({"ReqTRES": "cpu=1,mem=64G,node=1", "MinMemoryNode": "64G"}, "proven"),
        ({"Reservation": "course"}, "suspected"),
        ({"Prefer": "nvlink|fast"}, None),
        ({"ReqNodeList": "n1"}, None),
        ({"Features": "fast&(big|fast)"}, None),
    ],
)
def test_a_preference_counts_only_where_the_job_could_run(site, asks, expected):
    assert confidence(missed_preference(site, asks)) == expected


@pytest.mark.parametrize(
    "sharing, expected",
    [
        ({"shared": []}, "proven"),
        ({"shared": ["none"]}, "suspected"),
        ({"oversubscribe": "NO", "exclusive": "NO"}, "proven"),
        ({"oversubscribe": "NO", "exclusive": "NODE"}, "suspected"),
    ],
)
def test_json_says_whether_the_job_wants_a_node_to_itself(site, sharing, expected):
    job = {
        "job_id": 1,
        "job_state": ["RUNNING"],
        "partition": "gpu",
        "nodes": "n1",
        "prefer": "nvlink",
        "submit_time": EPOCH,
        "start_time": EPOCH + 100,
        "tres_req_str": "cpu=1,mem=1G,node=1",
        "tres_alloc_str": "cpu=1,mem=1G,node=1",
        "tres_per_node": "gres/gpu:1",
        "gres_detail": ["gpu:a100:1(IDX:0)"],
    }
    site(
        slurm_conf=CONF + FAST_NODE,
        slurmctld_log=log(STARTED, start(100, 1)),
        poll_txt=poll(102, json.dumps({"jobs": [job | sharing]})),
    )
    assert confidence(site) == expected


def reserve(node, begin, end):
    return (
        f"5 sched: Created reservation=course users=user2 nodes={node} "
        f"start={local(begin)} end={local(end)}\n"
    )


@pytest.mark.parametrize(
    "lines, expected",
    [
        (reserve("n3", 10, 900), None),
        (reserve("n3", 200, 900), "suspected"),
        (reserve("n3", 10, 50), "proven"),
        (reserve("n2", 10, 900), "proven"),
        (reserve("n3", 10, 900) + "20 _slurm_rpc_resv_delete complete for course usec=9", "proven"),
        ("1 Recovered state of reservation course", "suspected"),
    ],
)
def test_a_reservation_keeps_the_job_off(site, lines, expected):
    assert confidence(missed_preference(site, {"TimeLimit": "01:00:00"}, lines)) == expected


def test_without_a_full_list_of_reservations_nothing_is_proven(site):
    missed_preference(site, opening="")
    assert confidence(site) == "suspected"
    assert "scontrol show reservation" in explanation(site)
    assert confidence(site(reservations_txt="No reservations in the system\n")) == "proven"


@pytest.mark.parametrize(
    "state, rivals, expected",
    [
        ("IDLE", pending(2), "proven"),
        ("IDLE+COMPLETING", "", None),
        ("IDLE+POWERED_DOWN", "", None),
        ("IDLE+PLANNED", pending(2), "suspected"),
        ("IDLE+PLANNED", "", "proven"),
    ],
)
def test_a_node_poll_shows_when_idle_gpus_are_not_on_offer(site, state, rivals, expected):
    node = f"NodeName=n3 CPUTot=16 AvailableFeatures=nvlink Gres=gpu:a100:2 State={state}\n"
    missed_preference(site, rivals=rivals)(nodes_txt=poll(92, node) + poll(102, node))
    assert confidence(site) == expected


@pytest.mark.parametrize(
    "setting, named",
    [
        ("TopologyPlugin=topology/tree", "TopologyPlugin=topology/tree"),
        ("CompleteWait=32", "CompleteWait=32"),
        ("Include /etc/slurm/more.conf", "more.conf"),
    ],
)
def test_a_setting_that_is_not_modelled_is_named(site, setting, named):
    missed_preference(site, conf=setting + "\n")
    assert confidence(site) == "suspected"
    assert named in explanation(site)


def test_a_setting_that_is_switched_off_or_was_read_casts_no_doubt(site):
    missed_preference(site, conf="CompleteWait=0\nInclude /etc/slurm/more.conf\n")
    assert confidence(site(more_conf="PartitionName=other Nodes=n2\n")) == "proven"


def preemption(site, by="qos", victim=2, conf="", qos=QOS):
    """Job 3 preempts the cheap job 1, or the dearer job 2."""

    def job(number, begin, index, tier):
        place = {"QOS": tier} if by == "qos" else {"Partition": tier}
        return show_job(number, begin, f"gpu:a100:1(IDX:{index})", ReqNodeList="n1", **place)

    running = [job(1, 1, 0, "low"), job(2, 2, 1, "mid")]
    stop = f"20 preempted JobId={victim} has been killed to reclaim resources for JobId=3"
    return site(
        slurm_conf=CONF
        + f"PreemptType=preempt/{by}\nPreemptMode=CANCEL\n{conf}\n"
        + "".join(f"PartitionName={n} Nodes=ALL PriorityTier={t}\n" for n, t in TIERS.items()),
        qos_txt=qos,
        slurmctld_log=log(STARTED, stop, start(21, 3)),
        poll_txt=poll(5, *running) + poll(25, running[2 - victim], job(3, 21, victim - 1, "high")),
    )


@pytest.mark.parametrize("by", ["qos", "partition_prio"])
@pytest.mark.parametrize(
    "victim, expected", [(1, []), (2, [("wrong-victim", ["2", "3"], "proven")])]
)
def test_preemption_is_judged_by_what_preempt_type_names(site, by, victim, expected):
    assert preemption(site, by, victim).findings() == expected


@pytest.mark.parametrize(
    "conf, expected",
    [
        ("PreemptExemptTime=00:00:05", "proven"),
        ("PreemptExemptTime=00:10:00", None),
        ("PreemptParameters=youngest_first", None),
        ("SchedulerParameters=preempt_youngest_first", None),
        ("PreemptParameters=send_user_signal", "proven"),
        ("PreemptParameters=min_exempt_priority=100", "suspected"),
        ("PreemptParameters=of_a_later_release", "suspected"),
    ],
)
def test_what_slurm_was_told_to_do_is_no_fault(site, conf, expected):
    assert confidence(preemption(site, conf=conf)) == expected


@pytest.mark.parametrize(
    "high, expected",
    [("0|mid", []), ("9|mid", []), ("9|low", [("priority-inversion", ["2", "3"], "proven")])],
)
def test_the_preempt_list_says_who_may_be_preempted(site, high, expected):
    assert preemption(site, qos=QOS.replace("9|low,mid", high)).findings() == expected
