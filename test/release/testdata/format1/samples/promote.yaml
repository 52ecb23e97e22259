apiVersion: viewsync.dev/v1alpha1
kind: SyncRun
metadata:
  generateName: shop-promote-
spec:
  pipeline: shop
  tasks: [shop-customer-scorecard]
  action: Promote
