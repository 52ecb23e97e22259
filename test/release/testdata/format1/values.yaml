image:
  manager: {repository: registry.example.com/manager, tag: one}
  runner: {repository: registry.example.com/runner, tag: two}
  pullSecrets: [pull]
namespaces: [sales, stock]
crds: false
userRoles: false
replicas: 2
logLevel: debug
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}
nodeSelector: {pool: system}
tolerations: [{key: system, operator: Exists}]
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]
priorityClassName: high
podLabels: {team: data}
podAnnotations: {example.com/note: kept}
serviceMonitor: {enabled: true, interval: 1m, labels: {release: monitor}}
prometheusRule: {enabled: true, labels: {release: rules}}
grafanaDashboard: {enabled: true, labels: {grafana_dashboard: "2"}}
