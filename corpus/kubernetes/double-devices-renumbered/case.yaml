tz: UTC
verdict: faulty
expect:
  - {check: double-allocation, jobs: ["vision/evaluate", "vision/pretrain"], node: gpu-a1, confidence: proven, cause: device-renamed}
