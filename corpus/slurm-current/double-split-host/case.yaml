tz: UTC
expect:
  - {check: double-allocation, jobs: ["2", "1"], node: gpu01, gpu: "0", confidence: suspected, cause: devices-not-confined}
  - {check: double-allocation, jobs: ["2", "1"], node: gpu01, gpu: "1", confidence: suspected, cause: devices-not-confined}
