tz: UTC
expect:
  - {check: double-allocation, jobs: ["5", "4"], node: gpu01, gpu: "1", confidence: suspected, cause: split-brain}
  - {check: double-allocation, jobs: ["5", "4"], node: gpu01, gpu: "2", confidence: suspected, cause: split-brain}
