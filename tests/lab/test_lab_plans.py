"""The generator of days, as far as it can be tested without daemons."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from draw_day import draw_day
from plan import Plan
from record import ENDED_BY
from render import slurm_conf, write_input

LAB = Path(__file__).parent
PLANS = [draw_day(seed, 180) for seed in range(40)]


def test_a_seed_gives_the_same_plan_in_any_process():
    script = "from draw_day import draw_day; print(draw_day(7, 180).to_json(), end='')"
    for hash_seed in ("1", "2"):
        env = os.environ | {"PYTHONHASHSEED": hash_seed}
        drawn = subprocess.check_output([sys.executable, "-c", script], cwd=LAB, env=env, text=True)
        assert drawn == PLANS[7].to_json()


def test_seeds_give_different_days():
    assert len({repr(plan.steps) for plan in PLANS}) == len(PLANS)


def test_a_kept_plan_is_read_back_whole():
    assert [Plan.from_json(plan.to_json()) for plan in PLANS] == PLANS


def test_the_cluster_has_every_action_that_is_planned():
    shell = "".join((LAB / "cluster" / name).read_text() for name in ("actions.sh", "daemons.sh"))
    planned = {step.action for plan in PLANS for step in plan.steps}
    assert planned <= set(re.findall(r"^(\w+)\(\)", shell, re.MULTILINE))
    assert planned >= {*ENDED_BY, "shrink", "update", "restart_controller", "rotate_logs"}


def test_a_node_is_given_back_before_it_is_taken_again():
    for plan in PLANS:
        awaited = {}
        for step in plan.steps:
            if step.action in ENDED_BY:
                assert step.arguments[0] not in awaited
                awaited[step.arguments[0]] = ENDED_BY[step.action]
            elif step.action in ENDED_BY.values():
                assert awaited.pop(step.arguments[0]) == step.action
        assert not awaited


def test_a_label_is_given_before_it_is_used():
    for plan in PLANS:
        given = set()
        for step in plan.steps:
            if step.action in ("submit", "interact"):
                assert step.arguments[0] in plan.requests
            if step.action in ("submit", "pick"):
                given.add(step.arguments[0])
            if step.action in ("control", "cancel", "update", "shrink"):
                assert step.arguments[0] in given


@pytest.mark.parametrize(
    "setting", ["DebugFlags=Gres", "preempt/qos", "preempt/partition_prio", "GANG", "shard:"]
)
def test_some_sites_have_a_setting_and_some_do_not(setting):
    assert {setting in slurm_conf(plan.site, (24, 11)) for plan in PLANS} == {True, False}


def test_a_setting_is_spelled_for_the_release():
    site = next(plan.site for plan in PLANS if plan.site.youngest_first)
    assert "PreemptParameters" not in slurm_conf(site, (22, 5))
    assert ",preempt_youngest_first\n" in slurm_conf(site, (22, 5))
    assert "\nPreemptParameters=youngest_first\n" in slurm_conf(site, (26, 5))


def test_the_shell_gets_each_step_as_it_was_planned(tmp_path):
    plan = PLANS[0]
    write_input(plan, (24, 11), tmp_path)
    script = 'step() { IFS="|"; echo "$*"; }; . ./steps.sh; take_steps'
    taken = subprocess.check_output(["bash", "-c", script], cwd=tmp_path, text=True)
    assert [line.split("|") for line in taken.splitlines()] == [
        [str(number), str(step.second), step.action, *step.arguments]
        for number, step in enumerate(plan.steps)
    ]
