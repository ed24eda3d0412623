apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T18:50:24Z"
    generation: 1
    labels:
      app: evaluate
    name: evaluate
    namespace: vision
    resourceVersion: "306"
    uid: 010b3249-a2eb-4cd9-92f0-fcfc58318098
  spec:
    containers:
    - image: registry.example/vision/evaluate:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        claims:
        - name: gpu
        requests:
          cpu: "4"
          memory: 16Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-kdv7t
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: gpu-a1
    nodeSelector:
      kubernetes.io/hostname: gpu-a1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    resourceClaims:
    - name: gpu
      resourceClaimTemplateName: one-gpu
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 5
    volumes:
    - name: kube-api-access-kdv7t
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T18:50:37Z"
      status: "False"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T18:50:24Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T18:50:37Z"
      status: "False"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T18:50:37Z"
      status: "False"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T18:50:24Z"
      status: "True"
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://6f6473b9941756a5f2cc22bc1e1f46a3b7858b65056162f2a7c42b936c910cdb
      image: registry.example/vision/evaluate:1
      imageID: ""
      lastState: {}
      name: main
      ready: false
      restartCount: 0
      started: false
      state:
        terminated:
          containerID: containerd://6f6473b9941756a5f2cc22bc1e1f46a3b7858b65056162f2a7c42b936c910cdb
          exitCode: 0
          finishedAt: "2026-12-29T18:50:37Z"
          reason: Completed
          startedAt: "2026-12-29T18:50:25Z"
    phase: Succeeded
    qosClass: Burstable
    resourceClaimStatuses:
    - name: gpu
      resourceClaimName: evaluate-gpu-ds9gw
    startTime: "2026-12-29T18:50:24Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T18:50:14Z"
    generation: 1
    labels:
      app: pretrain
    name: pretrain
    namespace: vision
    resourceVersion: "328"
    uid: 0b6733a5-d77e-4e24-b516-817f513ca0dc
  spec:
    containers:
    - image: registry.example/vision/pretrain:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        claims:
        - name: gpu
        requests:
          cpu: "4"
          memory: 16Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-nvbch
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: gpu-a1
    nodeSelector:
      kubernetes.io/hostname: gpu-a1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    resourceClaims:
    - name: gpu
      resourceClaimTemplateName: one-gpu
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 5
    volumes:
    - name: kube-api-access-nvbch
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T18:50:54Z"
      status: "False"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T18:50:14Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T18:50:54Z"
      status: "False"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T18:50:54Z"
      status: "False"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-29T18:50:14Z"
      status: "True"
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://5a78ed1d8fc10fbdf004fefeddb16d4a96fb6b001af783a819a9afe4d7db2b05
      image: registry.example/vision/pretrain:1
      imageID: ""
      lastState: {}
      name: main
      ready: false
      restartCount: 0
      started: false
      state:
        terminated:
          containerID: containerd://5a78ed1d8fc10fbdf004fefeddb16d4a96fb6b001af783a819a9afe4d7db2b05
          exitCode: 0
          finishedAt: "2026-12-29T18:50:54Z"
          reason: Completed
          startedAt: "2026-12-29T18:50:14Z"
    phase: Succeeded
    qosClass: Burstable
    resourceClaimStatuses:
    - name: gpu
      resourceClaimName: pretrain-gpu-56g4z
    startTime: "2026-12-29T18:50:14Z"
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    creationTimestamp: "2026-12-29T18:50:11Z"
    generateName: gpu-a1-gpu.nvidia.com-
    generation: 2
    name: gpu-a1-gpu.nvidia.com-f7gzn
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: Node
      name: gpu-a1
      uid: 50976ce7-dbaa-4126-971f-da49a1c1e005
    resourceVersion: "265"
    uid: 486d3976-51af-40db-9599-1a7dd028a7b2
  spec:
    devices:
    - attributes:
        architecture:
          string: Ampere
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 8.0.0
        cudaDriverVersion:
          version: 12.8.0
        driverVersion:
          version: 570.172.8
        pcieBusID:
          string: "0000:17:00.0"
        productName:
          string: NVIDIA A100-SXM4-40GB
        type:
          string: gpu
        uuid:
          string: GPU-5625474f-34ee-4a20-bffd-6e03e5186aa0
      capacity:
        memory:
          value: 40Gi
      name: gpu-1
    - attributes:
        architecture:
          string: Ampere
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 8.0.0
        cudaDriverVersion:
          version: 12.8.0
        driverVersion:
          version: 570.172.8
        pcieBusID:
          string: 0000:2a:00.0
        productName:
          string: NVIDIA A100-SXM4-40GB
        type:
          string: gpu
        uuid:
          string: GPU-783f95f8-d94c-43bb-a0bf-08d3ed1ab630
      capacity:
        memory:
          value: 40Gi
      name: gpu-0
    driver: gpu.nvidia.com
    nodeName: gpu-a1
    pool:
      generation: 2
      name: gpu-a1
      resourceSliceCount: 1
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    creationTimestamp: "2026-12-29T18:50:12Z"
    generateName: gpu-a2-gpu.nvidia.com-
    generation: 1
    name: gpu-a2-gpu.nvidia.com-cvhck
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: Node
      name: gpu-a2
      uid: f2e3d89a-8a58-4b69-b8f7-0803e5bf6ead
    resourceVersion: "228"
    uid: f8cbd920-bf95-4264-b99a-a79c0de36c8b
  spec:
    devices:
    - attributes:
        architecture:
          string: Ampere
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 8.0.0
        cudaDriverVersion:
          version: 12.8.0
        driverVersion:
          version: 570.172.8
        pcieBusID:
          string: "0000:17:00.0"
        productName:
          string: NVIDIA A100-SXM4-40GB
        type:
          string: gpu
        uuid:
          string: GPU-3a08da96-b876-4c6a-b9ef-f96cd50e11d3
      capacity:
        memory:
          value: 40Gi
      name: gpu-0
    - attributes:
        architecture:
          string: Ampere
        brand:
          string: Nvidia
        cudaComputeCapability:
          version: 8.0.0
        cudaDriverVersion:
          version: 12.8.0
        driverVersion:
          version: 570.172.8
        pcieBusID:
          string: 0000:2a:00.0
        productName:
          string: NVIDIA A100-SXM4-40GB
        type:
          string: gpu
        uuid:
          string: GPU-d1096f20-43e5-4a1f-b76f-78ec7f45760e
      capacity:
        memory:
          value: 40Gi
      name: gpu-1
    driver: gpu.nvidia.com
    nodeName: gpu-a2
    pool:
      generation: 1
      name: gpu-a2
      resourceSliceCount: 1
- apiVersion: resource.k8s.io/v1
  kind: DeviceClass
  metadata:
    creationTimestamp: "2026-12-29T18:50:10Z"
    generation: 1
    name: gpu.nvidia.com
    resourceVersion: "201"
    uid: c15190d8-7f17-40af-9330-a98b8b86deb2
  spec:
    selectors:
    - cel:
        expression: device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type
          == 'gpu'
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-29T18:50:11Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: gpu-a1
      kubernetes.io/os: linux
      nvidia.com/gpu.count: "2"
      nvidia.com/gpu.family: ampere
      nvidia.com/gpu.memory: "40960"
      nvidia.com/gpu.present: "true"
      nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB
      nvidia.com/gpu.replicas: "1"
      nvidia.com/gpu.sharing-strategy: none
    name: gpu-a1
    resourceVersion: "223"
    uid: 50976ce7-dbaa-4126-971f-da49a1c1e005
  spec: {}
  status:
    allocatable:
      cpu: "64"
      memory: 512Gi
      pods: "110"
    capacity:
      cpu: "64"
      memory: 512Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-29T18:50:11Z"
      lastTransitionTime: "2026-12-29T18:50:11Z"
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: d6316f3d-dc73-4b5d-89ba-e6c58a8b65f9
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.34.3
      machineID: 28f54857feb37379dc5f69e687945d85
      operatingSystem: linux
      osImage: ""
      systemUUID: c963a093-f589-4e67-bdc9-0f36f72ae92b
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-29T18:50:12Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: gpu-a2
      kubernetes.io/os: linux
      nvidia.com/gpu.count: "2"
      nvidia.com/gpu.family: ampere
      nvidia.com/gpu.memory: "40960"
      nvidia.com/gpu.present: "true"
      nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB
      nvidia.com/gpu.replicas: "1"
      nvidia.com/gpu.sharing-strategy: none
    name: gpu-a2
    resourceVersion: "230"
    uid: f2e3d89a-8a58-4b69-b8f7-0803e5bf6ead
  spec: {}
  status:
    allocatable:
      cpu: "64"
      memory: 512Gi
      pods: "110"
    capacity:
      cpu: "64"
      memory: 512Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-29T18:50:12Z"
      lastTransitionTime: "2026-12-29T18:50:12Z"
      reason: KubeletReady
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: c88bf7da-6c3b-4e46-9427-eb25d829a9e8
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: v1.34.3
      machineID: 0f33ad75fcb99b7500b36b576623888f
      operatingSystem: linux
      osImage: ""
      systemUUID: 561c5385-acf5-4047-a5ab-71dea20f2807
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must run in the cluster, but can
    be moved to another node if necessary.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-29T18:50:10Z"
    generation: 1
    name: system-cluster-critical
    resourceVersion: "64"
    uid: 97d77b6d-d380-4a11-b13d-8a1e46770a97
  preemptionPolicy: PreemptLowerPriority
  value: 2000000000
- apiVersion: scheduling.k8s.io/v1
  description: Used for system critical pods that must not be moved from their current
    node.
  kind: PriorityClass
  metadata:
    creationTimestamp: "2026-12-29T18:50:10Z"
    generation: 1
    name: system-node-critical
    resourceVersion: "63"
    uid: 13206a15-df1b-4f9e-b61c-e870509164a1
  preemptionPolicy: PreemptLowerPriority
  value: 2000001000
kind: List
metadata:
  resourceVersion: ""
