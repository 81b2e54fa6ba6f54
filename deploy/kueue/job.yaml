# A batch Job whose program needs no CUDA: a remgpu sidecar holds the GPU, and serves it on the
# pod's loopback. Needs Kubernetes 1.29 or later. Put your own image in the container `work`, and
# create the claim in kernel-cache.yaml first.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: remgpu-batch-
  labels:
    kueue.x-k8s.io/queue-name: gpus
spec:
  # Kueue resumes it once the queue has room for both containers.
  suspend: true
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      initContainers:
        - name: remgpu
          image: remgpu:0.1.0
          # This makes it a sidecar: `work` starts after its startup probe, and it stops after `work`.
          restartPolicy: Always
          args:
            - serve
            - --listen=127.0.0.1:50051
            - --state-dir=/var/lib/remgpu
            - --kernel-cache=/var/cache/remgpu/kernels
            - --require-gpu
          # The kubelet's own probes come from outside the pod's loopback.
          startupProbe:
            exec:
              command: [remgpu, health]
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          resources:
            requests: { cpu: "2", memory: 8Gi }
            limits: { memory: 8Gi, nvidia.com/gpu: 1 }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: state, mountPath: /var/lib/remgpu }
            - { name: kernels, mountPath: /var/cache/remgpu }
            - { name: scratch, mountPath: /tmp }
      containers:
        - name: work
          image: remgpu:0.1.0
          args: [demo]
          env:
            - { name: REMGPU_SERVER, value: "http://127.0.0.1:50051" }
            # An image made from NVIDIA's would otherwise be given all the node's GPUs.
            - { name: NVIDIA_VISIBLE_DEVICES, value: void }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      volumes:
        - { name: state, emptyDir: {} }
        # With `emptyDir: {}` in place of the claim, each Job compiles its kernels before it starts.
        - { name: kernels, persistentVolumeClaim: { claimName: remgpu-kernels } }
        - { name: scratch, emptyDir: {} }
