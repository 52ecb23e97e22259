apiVersion: viewsync.dev/v1alpha1
kind: SyncRun
metadata:
  generateName: shop-now-
spec:
  pipeline: shop
