// Package destination has what the manager, the command line and the runner know of each kind of warehouse without its driver.
// Other code asks for a trait, and never which warehouse it has.
package destination

import (
	"cmp"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
)

// Kind is a kind of warehouse, spelt as messages spell it. The runner picks a backend by it.
type Kind string

// The kinds of warehouse.
const (
	DuckDB    Kind = "DuckDB"
	Snowflake Kind = "Snowflake"
	Postgres  Kind = "PostgreSQL"
)

// defaultSecretKey is the schema's default, for a spec that no API server has seen.
const defaultSecretKey = "url"

// Traits describe one Pipeline's destination.
type Traits struct {
	Kind Kind
	// Noun is what a message calls the place that one query can read.
	Noun string
	// Dialect is what a model or a reference may be pinned to.
	Dialect api.Dialect

	// Secret signs in to the warehouse. It has no Name if none is needed, and a Key only if one key holds a connection string.
	Secret api.SecretKeyRef
	// TokenAudience is set if the runner signs in with a token of its service account.
	TokenAudience string
	// File is set if the warehouse is a file, which a pod has to mount.
	File *File
	// NeedsScratch says that the driver writes to the temporary folder and the home folder.
	NeedsScratch bool

	// HasDatabases says that one query can read several databases, so that a table's name may include one.
	HasDatabases bool
	// Database is the one to load, if HasDatabases.
	Database api.Identifier

	// TakesTurns says that only one run at a time can have the warehouse open.
	TakesTurns bool
	// RangesInPods says that in a cluster each range of a read gets a pod of its own.
	RangesInPods bool
	// Concurrency is the default of runner.concurrency.
	Concurrency int32
}

// Of is the table of traits. A spec that sets no kind, which the schema refuses, has none.
func Of(spec api.Destination) Traits {
	switch {
	case spec.DuckDB != nil:
		return Traits{
			Kind: DuckDB, Noun: "a DuckDB file", Dialect: api.DialectDuckDB,
			File:       &File{Path: spec.DuckDB.Path, Claim: spec.DuckDB.ClaimName},
			TakesTurns: true, Concurrency: 3, // One task writes while two read.
		}
	case spec.Snowflake != nil:
		traits := Traits{
			Kind: Snowflake, Noun: "a Snowflake account", Dialect: api.DialectSnowflake,
			Secret:       api.SecretKeyRef{Name: spec.Snowflake.SecretRef.Name},
			NeedsScratch: true,
			HasDatabases: true, Database: spec.Snowflake.Database,
			RangesInPods: true, Concurrency: 8,
		}
		if spec.Snowflake.WorkloadIdentity {
			traits.TokenAudience = "snowflakecomputing.com"
		}
		return traits
	case spec.Postgres != nil:
		return Traits{
			Kind: Postgres, Noun: "a PostgreSQL connection", Dialect: api.DialectPostgres,
			Secret:       api.SecretKeyRef{Name: spec.Postgres.SecretRef.Name, Key: cmp.Or(spec.Postgres.SecretRef.Key, defaultSecretKey)},
			RangesInPods: true, Concurrency: 8,
		}
	}
	return Traits{}
}

// Identity distinguishes warehouses, as far as manifests can.
type Identity struct {
	// Warehouse names it for a message. One query cannot read from two that differ in it.
	// Whether two Secrets lead to one server is for the runner to find out.
	Warehouse string

	secret   api.SecretKeyRef
	database string
}

// Identity is equal for two destinations of one namespace that are certain to be the same database.
func (t Traits) Identity(inCluster bool) Identity {
	identity := Identity{Warehouse: string(t.Kind), secret: t.Secret, database: names.Fold(names.Bare(string(t.Database)))}
	if t.File != nil {
		identity.Warehouse = "the " + string(t.Kind) + " file " + t.File.describe(inCluster)
	}
	return identity
}
