apiVersion: viewsync.dev/v1alpha1
kind: Pipeline
metadata:
  name: shop
spec:
  source:
    secretRef: {name: shop-db}
  destination:
    schema: shop
    duckdb: {path: warehouse.duckdb, claimName: warehouse}
  schedule: "*/15 * * * *"
  defaults:
    maxAge: 1h
    skipUnchanged: {} # A run that finds no change ends early.
  views:
    - name: reporting.open_orders
      target: orders
    - name: reporting.customer_scorecard
      key: {promotion: Manual} # The key that is found waits for a SyncRun with action Promote.
    - name: reporting.page_hits # Has no key, and stays on Full.
  tables:
    - name: public.customers # Has a primary key, and starts on RowHash.
      exclude: [tax_number]
