# Keeps compiled kernels from one Job to the next, on any node. Whoever can write to it chooses code
# that the servers run, so share it only among Jobs that trust each other.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: remgpu-kernels
spec:
  # Name a storageClassName too, if the default class cannot serve several nodes at once.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 1Gi
