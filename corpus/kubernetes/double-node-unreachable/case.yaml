tz: UTC
verdict: faulty
expect:
  - {check: double-allocation, jobs: ["speech/finetune-8k26x", "vision/checkpoints-slowly"], node: gpu-h1, gpu: "gpu-0", confidence: proven, cause: node-unreachable}
