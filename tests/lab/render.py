"""Writes a plan as the files that a cluster runs on: Slurm's configuration, and the steps."""

import shlex
from itertools import groupby
from pathlib import Path

HOOK = Path(__file__).resolve().parents[2] / "examples/slurm/leasetrace-hook"

# All nodes are one machine with no cgroups. A requeued job waits for cred_expire, so that is short.
LAB_SETTINGS = """\
ClusterName=lab
SlurmctldHost=head
SlurmUser=slurm
AuthType=auth/munge
AuthInfo=cred_expire=15
StateSaveLocation=/var/spool/slurm/ctld
SlurmdSpoolDir=/var/spool/slurm/d-%n
SlurmctldPidFile=/run/slurm/slurmctld.pid
SlurmdPidFile=/run/slurm/slurmd-%n.pid
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdLogFile=/var/log/slurm/slurmd-%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
PriorityType=priority/multifactor
PriorityWeightQOS=10000
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=head
AccountingStorageEnforce=associations,qos
JobAcctGatherType=jobacct_gather/linux
JobCompType=jobcomp/filetxt
JobCompLoc=/var/log/slurm/jobcomp.txt
"""


def type_ranges(node):
    """Each type of GPU on the node, with its first and last index."""
    for gpu_type, gpus in groupby(enumerate(node.gpus), key=lambda gpu: gpu[1]):
        indexes = [index for index, _ in gpus]
        yield gpu_type, indexes[0], indexes[-1]


def suspends(site):
    return any(rank.mode == "SUSPEND" for rank in site.ranks)


def site_exempt_s(site):
    return min(rank.exempt_s for rank in site.ranks)


def scheduling_settings(site, release):
    settings, parameters = {}, list(site.scheduler_parameters)
    if site.preempt_by != "none":
        plugin = {"qos": "qos", "partition": "partition_prio"}[site.preempt_by]
        settings["PreemptType"] = f"preempt/{plugin}"
        settings["PreemptMode"] = "SUSPEND,GANG" if suspends(site) else "REQUEUE"
    if site_exempt_s(site):
        settings["PreemptExemptTime"] = f"00:00:{site_exempt_s(site):02}"
    if site.youngest_first and release < (23, 2):
        parameters.append("preempt_youngest_first")
    elif site.youngest_first:
        settings["PreemptParameters"] = "youngest_first"
    return settings | {"SchedulerParameters": ",".join(parameters)}


def gres_settings(site):
    tres = "gres/gpu,gres/gpu:a100,gres/gpu:v100"
    if any(node.shards_a_gpu for node in site.nodes):
        return {"GresTypes": "gpu,shard", "AccountingStorageTRES": f"{tres},gres/shard"}
    return {"GresTypes": "gpu", "AccountingStorageTRES": tres}


def script_settings(site):
    settings = {}
    if site.epilog_s is not None:
        settings["Epilog"] = "/opt/lab/epilog.sh"
    if site.has_hook:
        settings |= {"Prolog": "/etc/slurm/leasetrace-hook", "PrologFlags": "Alloc"}
    return settings


def node_line(node, port):
    gres = [f"gpu:{gpu_type}:{last - first + 1}" for gpu_type, first, last in type_ranges(node)]
    if node.shards_a_gpu:
        gres.append(f"shard:{node.shards_a_gpu * len(node.gpus)}")
    return (
        f"NodeName={node.name} Port={port} CPUs={node.cpus} Sockets=1 CoresPerSocket={node.cpus} "
        f"ThreadsPerCore=1 RealMemory={node.mem_gb * 1024} Gres={','.join(gres)} "
        f"Features={','.join(node.features)}"
    )


def partition_lines(site):
    common = "Nodes=ALL DefaultTime=2 MaxTime=1-00:00:00 State=UP"
    if suspends(site):
        common += " OverSubscribe=FORCE:1"
    if site.preempt_by != "partition":
        return [f"PartitionName=gpu {common} Default=YES"]
    return [
        f"PartitionName={rank.name} {common} Default={'YES' if rank.name == 'normal' else 'NO'} "
        f"PriorityTier={rank.priority} PreemptMode={rank.mode} GraceTime={rank.grace_s}"
        for rank in site.ranks
    ]


def slurm_conf(site, release):
    settings = site.settings | gres_settings(site) | script_settings(site)
    settings |= scheduling_settings(site, release)
    lines = [f"{key}={value}" for key, value in settings.items()]
    lines += [node_line(node, port) for port, node in enumerate(site.nodes, 6821)]
    return LAB_SETTINGS + "\n".join(lines + partition_lines(site)) + "\n"


def gres_conf(site):
    text = ""
    for node in site.nodes:
        for gpu_type, first, last in type_ranges(node):
            files = f"/dev/nvidia[{first}-{last}]"
            text += f"NodeName={node.name} Name=gpu Type={gpu_type} File={files}\n"
        if node.shards_a_gpu:
            text += f"NodeName={node.name} Name=shard Count={node.shards_a_gpu * len(node.gpus)}\n"
    return text


def qos_commands(site):
    if site.preempt_by == "partition":
        return ["true"]
    commands = []
    for rank in site.ranks:
        settings = [f"Priority={rank.priority}"]
        if site.preempt_by == "qos":
            # Only the cluster's mode can be SUSPEND,GANG, and a QOS without a mode inherits it.
            if rank.mode != "SUSPEND":
                settings.append(f"PreemptMode={rank.mode}")
            settings.append(f"GraceTime={rank.grace_s}")
        if rank.preempts:
            settings.append(f"Preempt={','.join(rank.preempts)}")
        if rank.exempt_s != site_exempt_s(site):
            settings.append(f"PreemptExemptTime=00:00:{rank.exempt_s:02}")
        # Every database begins with a QOS called normal.
        verb = "modify qos normal set" if rank.name == "normal" else f"add qos {rank.name}"
        commands.append(f"sacctmgr -Q -i {verb} {' '.join(settings)}")
    names = ",".join(rank.name for rank in site.ranks)
    return [*commands, f"sacctmgr -Q -i modify user user1,user2,user3 set QOS={names}"]


def steps_script(plan):
    steps = [
        shlex.join(["step", str(number), str(step.second), step.action, *step.arguments])
        for number, step in enumerate(plan.steps)
    ]
    lines = [
        f"NODES='{' '.join(node.name for node in plan.site.nodes)}'",
        f"POLL_SECONDS={plan.site.poll_s}",
        "add_qos() {",
        " &&\n".join(qos_commands(plan.site)),
        "}",
        "take_steps() {",
        *steps,
        "}",
    ]
    return "\n".join(lines) + "\n"


def write_input(plan, release, folder):
    """`release` is Slurm's, such as (22, 5)."""
    site = plan.site
    cgroups = "cgroup/v1" if release < (24, 5) else "disabled"
    files = {
        "steps.sh": steps_script(plan),
        "etc/slurm.conf": slurm_conf(site, release),
        "etc/gres.conf": gres_conf(site),
        "etc/cgroup.conf": f"CgroupPlugin={cgroups}\n",
        "etc/epilog-seconds": f"{site.epilog_s or 0}\n",
    }
    if site.has_hook:
        files["etc/leasetrace-hook"] = HOOK.read_text()
    (folder / "etc").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
