tz: UTC
expect:
  - {check: preference-violation, jobs: ["5"], confidence: proven, cause: preferred-type-free}
  - {check: preference-violation, jobs: ["6"], confidence: proven, cause: preferred-type-free}
