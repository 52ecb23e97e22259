package runner

import (
	"context"
	"errors"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/mysql"
	"github.com/viewsync/viewsync/runner/internal/source/oracle"
	"github.com/viewsync/viewsync/runner/internal/source/postgres"
	"github.com/viewsync/viewsync/runner/internal/source/sqlserver"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/duckdb"
	"github.com/viewsync/viewsync/runner/internal/warehouse/snowflake"
)

// Secrets are the contents of the Secrets that a plan names. One that is missing is nil.
type Secrets struct {
	Source, Destination, Notify map[string][]byte
	// Upstreams has, by name, those of other Pipelines that models read from. Only their accounts are looked at.
	Upstreams map[string]map[string][]byte
	// IdentityTokenFile holds the token for a destination with workloadIdentity.
	IdentityTokenFile string
}

var errNoSource = fault.New(api.ReasonInvalidSpec, "the Pipeline has no source: set source.secretRef")

func openSource(spec api.Source, secret map[string][]byte) (source.Source, error) {
	if spec.SecretRef.Name == "" {
		return nil, errNoSource
	}
	credentials, err := source.ReadCredentials(spec.SecretRef, secret)
	if err != nil {
		return nil, err
	}
	// Strings without a scheme can look alike. Each Accepts is stricter than the next.
	switch {
	case oracle.Accepts(credentials.URL):
		return oracle.New(credentials)
	case mysql.Accepts(credentials.URL):
		return mysql.New(credentials)
	case sqlserver.Accepts(credentials.URL):
		return sqlserver.New(credentials)
	case postgres.Accepts(credentials.URL):
		return postgres.New(credentials)
	}
	return nil, fault.New(api.ReasonSecretInvalid, "key %q of Secret %q holds no connection string of a known form: write it as %s, %s, %s or %s",
		spec.SecretRef.Key, spec.SecretRef.Name, postgres.Example, mysql.Example, sqlserver.Example, oracle.Example)
}

// openWarehouse makes what a load needs and is missing.
func openWarehouse(ctx context.Context, plan api.Plan, secrets Secrets, budget memory.Budget) (warehouse.Warehouse, error) {
	if plan.Destination.Snowflake != nil {
		return openSnowflake(ctx, plan, secrets)
	}
	resources := duckdb.Resources{Budget: budget}
	for _, task := range plan.Tasks {
		resources.Readers = max(resources.Readers, int(task.Partitions.Count))
	}
	return duckdb.Open(ctx, plan.Destination.DuckDB.Path, workSchema(plan), resources)
}

func openToCheck(ctx context.Context, plan api.Plan, secrets Secrets) (warehouse.Warehouse, error) {
	if plan.Destination.Snowflake != nil {
		return openSnowflake(ctx, plan, secrets)
	}
	return duckdb.OpenToCheck(ctx, plan.Destination.DuckDB.Path, workSchema(plan))
}

func openSnowflake(ctx context.Context, plan api.Plan, secrets Secrets) (*snowflake.Warehouse, error) {
	return snowflake.Open(ctx, snowflake.Options{
		Spec: *plan.Destination.Snowflake, WorkSchema: workSchema(plan),
		Secret: secrets.Destination, IdentityTokenFile: secrets.IdentityTokenFile,
		Pipeline: plan.Namespace + "/" + plan.Pipeline, Run: plan.RunID,
	})
}

func workSchema(plan api.Plan) string { return names.Bare(string(plan.Destination.WorkSchema)) }

type (
	// QuerySink takes the result of Query.
	QuerySink = warehouse.Sink
	// QueryColumn is a column of that result.
	QueryColumn = warehouse.ResultColumn
)

// Query runs one SELECT on a plan's destination.
func Query(ctx context.Context, plan api.Plan, secrets Secrets, query string, sink QuerySink) error {
	schema := names.Bare(string(plan.Destination.Schema))
	if plan.Destination.Snowflake == nil {
		return duckdb.Query(ctx, plan.Destination.DuckDB.Path, schema, query, sink)
	}
	destination, err := openSnowflake(ctx, plan, secrets)
	if err != nil {
		return err
	}
	return errors.Join(destination.Query(ctx, schema, query, sink), destination.Close())
}
