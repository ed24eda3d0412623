tz: UTC
expect:
  - {check: wrong-victim, jobs: ["11"], cause: fewer-victims, confidence: proven}
