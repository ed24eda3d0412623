tz: UTC
expect:
  - {check: usage-wrong, jobs: ["1.0"], cause: shared-device, confidence: proven}
  - {check: usage-wrong, jobs: ["2.0"], cause: shared-device, confidence: proven}
  - {check: usage-wrong, jobs: ["3.0"], cause: shared-device, confidence: proven}
  - {check: usage-wrong, jobs: ["4.0"], cause: shared-device, confidence: proven}
  - {check: usage-wrong, jobs: ["5.0"], cause: shared-device, confidence: proven}
  - {check: usage-wrong, jobs: ["6.0"], cause: shared-device, confidence: proven}
  - {check: usage-wrong, jobs: ["7.0"], cause: shared-device, confidence: proven}
  - {check: usage-wrong, jobs: ["8.0"], cause: shared-device, confidence: proven}
  - {check: usage-wrong, jobs: ["9.0"], cause: shared-device, confidence: proven}
  - {check: usage-wrong, jobs: ["10.0"], cause: shared-device, confidence: proven}
