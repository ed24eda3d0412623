tz: UTC
expect:
  - {check: double-allocation, jobs: ["4.0", "2.0"], gpu: GPU-fe1b1434, cause: two-startds, confidence: proven}
  - {check: double-allocation, jobs: ["7.0", "2.0"], gpu: GPU-fe1b1434, cause: two-startds, confidence: proven}
  - {check: double-allocation, jobs: ["7.0", "6.0"], gpu: GPU-62b8a158, cause: two-startds, confidence: proven}
  - {check: usage-wrong, jobs: ["2.0"], cause: shared-device, confidence: proven}
  - {check: usage-wrong, jobs: ["4.0"], cause: shared-device, confidence: proven}
  - {check: usage-wrong, jobs: ["6.0"], cause: shared-device, confidence: proven}
  - {check: usage-wrong, jobs: ["7.0"], cause: shared-device, confidence: proven}
