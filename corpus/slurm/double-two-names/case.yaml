tz: UTC
expect:
  - {check: double-allocation, jobs: ["2", "1"], node: gpu01, gpu: "0", confidence: proven, cause: two-node-names}
  - {check: double-allocation, jobs: ["2", "1"], node: gpu01, gpu: "1", confidence: proven, cause: two-node-names}
