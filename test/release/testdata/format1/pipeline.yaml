# The test appends the destination. No history has a retention, since that would pass.
apiVersion: viewsync.dev/v1alpha1
kind: Pipeline
metadata: {name: shop}
spec:
  source: {secretRef: {name: source}}
  tables:
    - name: kinds # Its hashes pin how each type is hashed.
  views:
    - name: orders # A found key, and a change log.
      audits: [{sum: amount}]
    - name: lines # A rejected key.
    - name: regions # A key on offer.
      key: {promotion: Manual}
    - name: events
      mode: Watermark
      watermark: {column: updated_at, lookback: 90m}
    - name: prices
      history: {}
    - name: staff # A kept column.
    # In Snowflake, the last run of each of these was killed during a change of shape.
    - name: adding
    - name: dropping
      schemaEvolution: {removed: Drop}
    - name: rebuilding
      schemaEvolution: {retyped: Rebuild}
      history: {}
    - name: rebuilt
      schemaEvolution: {retyped: Rebuild}
      history: {}
  references:
    - name: runs
      table: _viewsync.runs
      columns: [{name: task, type: text}]
  models:
    - name: revenue # It reads a change log.
      select:
        from: [orders]
        groupBy: [country]
        columns: [{name: country}, {name: total, sum: amount}]
      materialize: true
      refresh: Incremental
    - name: latest_prices # It reads a history.
      union: {from: [prices], primaryKey: [product_id]}
      materialize: true
      refresh: Incremental
    - name: big_orders
      sql: select order_id, amount from {{ ref "orders" }} where amount > 150
