# For the simulated manager in tests/fleetd. Its log has JSON inside text lines, tracebacks, GPUs that
# are shared by memory, and priorities from 0, the most urgent, to 4.
name: fleetd
summary: the service log of a small GPU manager
time: iso
zone: UTC
priority: lower-wins
continuation: true
units: {mem_mb: GiB}

rules:
  - event: gpu
    match: 'discovered (?<gpu>\S+) \((?<type>\w+), (?<mem_mb>\d+)GB\) on host (?<node>\S+)'
    sample: '2026-11-03 09:00:00,000 INFO    fleetd.sched: discovered cedar:1 (L4, 24GB) on host cedar'

  - event: health
    match: '(?<gpu>\S+) is now (?<healthy>\w+)'
    map: {healthy: {HEALTHY: true, UNHEALTHY: false}}
    sample: '2026-11-03 10:10:00,000 WARNING fleetd.sched: birch:1 is now UNHEALTHY'

  - event: submit
    json: {action: submit}
    set:
      job: '{job}'
      user: '{owner}'
      priority: '{prio}'
      types: '{model}'
      mem_mb: '{mem_gb}'
      shared: '{shared}'
      prefer_gpus: '{prefer}'
    sample: '2026-11-03 09:00:58,697 INFO    fleetd.audit: {"action": "submit", "job": "nb-1000", "owner": "user5", "prio": 4, "model": "A100", "mem_gb": 6, "shared": true, "prefer": ["birch:1"]}'

  - event: assign
    match: 'placing (?<job>\S+) on (?<gpu>\S+)'
    sample: '2026-11-03 09:06:48,059 INFO    fleetd.sched: placing train-1003 on birch:2 (score=6.50, exclusive)'

  - event: lease
    match: '(?:granted|renewed) (?<gpu>\S+) (?:to|for) (?<job>\S+) until (?<expires>\S+)'
    sample: '2026-11-03 09:00:58,697 DEBUG   fleetd.lease: granted birch:1 to nb-1000 until 09:05:58'

  - event: release
    match: 'dropped lease of (?<job>\S+) on (?<gpu>\S+)'
    sample: '2026-11-03 09:21:59,774 DEBUG   fleetd.lease: dropped lease of nb-1002 on ash:0'

  - event: preempt
    match: 'evicting (?<job>\S+) .* room for (?<by>\S+)'
    sample: '2026-11-03 09:24:24,761 WARNING fleetd.sched: evicting train-1013 (P4) from birch:2 to make room for train-1014 (P3)'

  - event: end
    match: '(?<job>\S+) (?<status>finished|crashed)'
    sample: '2026-11-03 09:21:59,774 ERROR   fleetd.sched: nb-1002 crashed'

ignore:
  - '"action": "stats"'
  - 'starting, pid'
