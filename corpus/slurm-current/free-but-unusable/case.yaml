tz: UTC
expect: []
allow:
  - {check: preference-violation, jobs: ["6"], confidence: suspected}
  - {check: needless-preemption, jobs: ["5", "7"], confidence: suspected}
  - {check: preference-violation, jobs: ["10"], confidence: suspected}
