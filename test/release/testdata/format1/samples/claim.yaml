apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: warehouse
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
