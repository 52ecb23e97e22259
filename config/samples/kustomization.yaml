apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# The Pipeline also needs the Secret shop-db, which does not belong in Git:
#   kubectl create secret generic shop-db --from-literal=url=postgres://reader:PASSWORD@HOST:5432/shop
# Each `kubectl create -f syncrun.yaml` asks for one more run.
# The other Pipelines here each show one feature, and need the same claim and Secret, except as postgres.yaml says.
resources:
  - claim.yaml
  - pipeline.yaml
