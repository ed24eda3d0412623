tz: UTC
expect:
  - {check: wrong-victim, jobs: ["2.0", "5.0"], cause: lower-priority, confidence: proven}
