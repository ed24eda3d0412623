tz: UTC
expect:
  - {check: double-allocation, jobs: ["3", "2"], node: gpu01, gpu: "0", confidence: suspected, cause: node-resumed-while-exiting}
  - {check: double-allocation, jobs: ["3", "2"], node: gpu01, gpu: "1", confidence: suspected, cause: node-resumed-while-exiting}
  - {check: double-allocation, jobs: ["4", "2"], node: gpu01, gpu: "2", confidence: suspected, cause: node-resumed-while-exiting}
