tz: UTC
verdict: faulty
expect:
  - {check: wrong-victim, jobs: ["batch/narrow-1", "batch/narrow-2", "serving/urgent"], cause: fewer-victims, confidence: proven}
