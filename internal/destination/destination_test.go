package destination_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/destination"
)

func TestEachKindOfTheAPIHasTraitsOfItsOwn(t *testing.T) {
	var kinds []destination.Kind
	for _, field := range reflect.VisibleFields(reflect.TypeFor[api.Destination]()) {
		if field.Type.Kind() != reflect.Pointer {
			continue
		}
		var spec api.Destination
		reflect.ValueOf(&spec).Elem().FieldByIndex(field.Index).Set(reflect.New(field.Type.Elem()))
		traits := destination.Of(spec)
		require.Equal(t, string(traits.Dialect)+",omitempty", field.Tag.Get("json"))
		kinds = append(kinds, traits.Kind)
	}
	require.Equal(t, []destination.Kind{destination.DuckDB, destination.Snowflake, destination.Postgres}, kinds)
}

func TestTheKeyOfAPostgresSecretDefaultsToURL(t *testing.T) {
	for key, want := range map[string]string{"": "url", "uri": "uri"} {
		spec := api.Destination{Postgres: &api.Postgres{SecretRef: api.SecretKeyRef{Name: "analytics", Key: key}}}
		require.Equal(t, api.SecretKeyRef{Name: "analytics", Key: want}, destination.Of(spec).Secret)
	}
}

func TestAPodFindsTheFileInItsClaim(t *testing.T) {
	spec := api.Destination{DuckDB: &api.DuckDB{Path: "/data/../w.duckdb", ClaimName: "c"}}
	require.Equal(t, &api.DuckDB{Path: "w.duckdb", ClaimName: "c"}, destination.ForPod(spec).DuckDB)
	require.Equal(t, "/data/../w.duckdb", spec.DuckDB.Path)
}
