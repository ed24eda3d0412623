---
name: kernel
summary: a node's kernel log; its NVIDIA Xid errors and out-of-memory kills become notes
time: [iso, syslog]
detect: ' kernel: '

rules:
  # On a MIG GPU the driver names the GPU instance, and may name the compute instance too.
  - event: note
    match: ' (?<node>[\w-]++)[\w.-]* kernel: .*NVRM: Xid \((?:PCI:)?(?<address>[0-9a-fA-F:.]+) (?<instance>[^)]+)\): (?<code>\d+)'
    set: {cause: gpu-error, advisory: xid-error, text: 'the driver reported Xid {code} for MIG instance {instance} of the GPU at PCI address {address}', other_clock: true}
    sample: 'Mar  1 10:02:11 gpu01 kernel: NVRM: Xid (PCI:0000:3b:00 GPU-I:05 GPU-CI:00): 94, pid=4102, name=python3, Contained: SM (0x1)'

  - event: note
    match: ' (?<node>[\w-]++)[\w.-]* kernel: .*NVRM: Xid \((?:PCI:)?(?<address>[0-9a-fA-F:.]+)\): (?<code>\d+)'
    set: {cause: gpu-error, advisory: xid-error, text: 'the driver reported Xid {code} for the GPU at PCI address {address}', other_clock: true}
    sample: 'Mar  1 10:02:11 gpu01 kernel: [8812.104211] NVRM: Xid (PCI:0000:3b:00): 79, pid=4102, GPU has fallen off the bus.'

  - event: note
    match: ' (?<node>[\w-]++)[\w.-]* kernel: .*oom-kill:.*task_memcg=[^,]*slurm[^,]*/job_(?<job>\d+)[^,]*,task=(?<task>[^,]*)'
    set: {cause: out-of-memory, text: 'the kernel killed {task} for lack of memory', other_clock: true}
    sample: '2026-03-01T10:02:11+0100 gpu01 kernel: oom-kill:constraint=CONSTRAINT_MEMCG,oom_memcg=/slurm/uid_1000/job_28,task_memcg=/slurm/uid_1000/job_28/step_0,task=python3,pid=4102,uid=1000'

  - event: note
    match: ' (?<node>[\w-]++)[\w.-]* kernel: .*oom-kill:.*,task=(?<task>[^,]*)'
    set: {cause: out-of-memory, text: 'the kernel killed {task} for lack of memory', other_clock: true}
    sample: '2026-03-01T10:02:11+0100 gpu01 kernel: oom-kill:constraint=CONSTRAINT_NONE,global_oom,task_memcg=/user.slice,task=python3,pid=4102,uid=1000'

ignore:
  - ' kernel:(?!.*NVRM: Xid )'  # an Xid line in a new form is reported as malformed
  - '^-- .* --$'  # journalctl's remarks
