apiVersion: v2
name: viewsync
description: Keeps tables in Snowflake, PostgreSQL or DuckDB equal to database views
type: application
# make chart sets both.
version: 0.0.0-dev
appVersion: 0.0.0-dev
kubeVersion: ">=1.31.0-0"
