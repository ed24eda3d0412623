tz: UTC
expect:
  - {check: double-allocation, jobs: ["3", "2"], node: gpu04, gpu: "0", confidence: proven, cause: job-survived-node-down}
