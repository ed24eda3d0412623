# The log of a GPU manager written in Python. docs/format-files.md explains each part.
name: homegrown
summary: a home-grown GPU manager's service log
time: '%Y-%m-%d %H:%M:%S,%f'
zone: UTC

rules:
  - event: gpu
    match: '\[registry\] Registered (?<gpu>\S+) on (?<node>\S+): (?<type>[^,]+), (?<mem_mb>\d+ GiB)$'
    sample: '2026-03-01 10:00:00,000 INFO  [registry] Registered gpu-0 on node-0: H100, 80 GiB'

  - event: submit
    match: >-
      \[api\] (?<user>\S+) submitted Job\(id='(?<job>[^']+)', priority=(?<priority>-?\d+),
      memory=(?<mem_mb>\w+), types=(?<types>None|\[.*?\]),
      preferred_ids=(?<prefer_gpus>None|\[.*?\]), preferred_types=(?<prefer_types>None|\[.*?\])\)$
    sample: >-
      2026-03-01 10:00:01,000 INFO  [api] user39 submitted Job(id='job-1', priority=3,
      memory=32000MiB, types=['H100', 'V100'], preferred_ids=['gpu-7', 'gpu-9'], preferred_types=None)

  - event: assign
    match: '\[scheduler\] Assigned (?<job>\S+) -> (?<gpu>\S+)$'
    sample: '2026-03-01 10:00:01,000 INFO  [scheduler] Assigned job-1 -> gpu-0'

  - event: lease
    match: '\[leases\] (?<gpu>\S+) leased to (?<job>\S+) \(ttl=(?<ttl>\w+)\)$'
    sample: '2026-03-01 10:00:01,000 DEBUG [leases] gpu-0 leased to job-1 (ttl=900s)'

  - event: release
    match: '\[leases\] (?<gpu>\S+) released by (?<job>\S+)$'
    sample: '2026-03-01 10:02:55,795 DEBUG [leases] gpu-0 released by job-1'

  - event: preempt
    match: '\[scheduler\] Preempting (?<job>\S+) to make room for (?<by>\S+)$'
    sample: '2026-03-01 10:52:21,956 WARNING [scheduler] Preempting job-11 to make room for job-35'

  - event: end
    match: '\[runner\] (?<job>\S+) finished: (?<status>\w+)$'
    sample: '2026-03-01 10:02:55,795 INFO  [runner] job-1 finished: completed'

ignore:
  - '\[(http|metrics)\] '
  - '^(Traceback |File "|[\w.]+Error\b)'  # the lines of a Python traceback
