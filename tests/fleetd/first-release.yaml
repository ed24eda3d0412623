# This describes the same log with only what the first release could read.
name: fleetd
time: '%Y-%m-%d %H:%M:%S,%f'
zone: UTC
map: {priority: {0: 0, 1: -1, 2: -2, 3: -3, 4: -4}}
rules:
  - event: gpu
    match: 'discovered (?<gpu>\S+) \((?<type>\w+), (?<gb>\d+)GB\) on host (?<node>\S+)'
    set: {mem_mb: '{gb}GiB', shares: '{gb}'}
    sample: '2026-11-03 09:00:00,000 INFO    fleetd.sched: discovered cedar:1 (L4, 24GB) on host cedar'
  - event: health
    match: '(?<gpu>\S+) is now (?<healthy>\w+)'
    map: {healthy: {HEALTHY: true, UNHEALTHY: false}}
    sample: '2026-11-03 09:00:00,000 WARNING fleetd.sched: birch:1 is now UNHEALTHY'
  - event: submit
    match: '"action": "submit", "job": "(?<job>[^"]+)", "owner": "(?<user>[^"]+)", "prio": (?<priority>\d+)(?:, "model": "(?<types>\w+)")?, "mem_gb": (?<gb>\d+), "shared": true(?:, "prefer": (?<prefer_gpus>\[.*?\]))?'
    set: {mem_mb: '{gb}GiB', shares: '{gb}'}
    sample: '2026-11-03 09:00:58,697 INFO    fleetd.audit: {"action": "submit", "job": "nb-1000", "owner": "user5", "prio": 4, "model": "A100", "mem_gb": 6, "shared": true, "prefer": ["birch:1"]}'
  - event: submit
    match: '"action": "submit", "job": "(?<job>[^"]+)", "owner": "(?<user>[^"]+)", "prio": (?<priority>\d+)(?:, "model": "(?<types>\w+)")?, "mem_gb": (?<mem_mb>\d+), "shared": false(?:, "prefer": (?<prefer_gpus>\[.*?\]))?'
    units: {mem_mb: GiB}
    sample: '2026-11-03 09:00:58,697 INFO    fleetd.audit: {"action": "submit", "job": "t-1000", "owner": "user5", "prio": 4, "model": "A100", "mem_gb": 6, "shared": false}'
  - event: assign
    match: 'placing (?<job>\S+) on (?<gpu>\S+) \(score=\S+ (?:exclusive|shared (?<shares>\d+)GB)'
    sample: '2026-11-03 09:06:48,059 INFO    fleetd.sched: placing train-1003 on birch:2 (score=6.50, exclusive)'
  - event: lease
    match: '(?:granted|renewed) (?<gpu>\S+) (?:to|for) (?<job>\S+) until'
    set: {ttl: 5min}   # the log's "until 09:05:58" cannot be read
    sample: '2026-11-03 09:00:58,697 DEBUG   fleetd.lease: granted birch:1 to nb-1000 until 09:05:58'
  - event: release
    match: 'dropped lease of (?<job>\S+) on (?<gpu>\S+)'
    sample: '2026-11-03 09:21:59,774 DEBUG   fleetd.lease: dropped lease of nb-1002 on ash:0'
  - event: preempt
    match: 'evicting (?<job>\S+) .* room for (?<by>\S+)'
    sample: '2026-11-03 09:21:59,774 WARNING fleetd.sched: evicting a (P3) from ash:0 to make room for b (P1)'
  - event: end
    match: '(?<job>\S+) (?<status>finished|crashed)'
    sample: '2026-11-03 09:21:59,774 ERROR   fleetd.sched: nb-1002 crashed'
ignore:
  - '"action": "stats"'
  - 'starting, pid'
  - '^\D'   # tracebacks
