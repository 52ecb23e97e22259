package postgres_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

func TestDefinitions(t *testing.T) {
	t.Parallel()
	s := newSite(t, running.NewDatabase(t, ""), `CREATE TABLE t (n int);
		CREATE MATERIALIZED VIEW c AS SELECT row_number() OVER () AS id FROM t; CREATE VIEW b AS SELECT id, now() AS as_of FROM c;
		CREATE VIEW v AS SELECT b.as_of FROM b JOIN c USING (id); GRANT SELECT ON v, t TO LOGIN_HERE`)
	definitionsOf := func(name string) []string {
		snapshot := open(t, connect(t, s.url), name)
		definitions, err := snapshot.Definitions(t.Context())
		require.NoError(t, err)
		_, err = snapshot.Share(t.Context())
		require.NoError(t, err, "the snapshot lasts")
		return definitions
	}
	definitions := definitionsOf("v")
	require.Len(t, definitions, 3)
	require.Contains(t, definitions[0], "JOIN c")
	require.Contains(t, fmt.Sprint(definitions[1:]), "row_number() OVER () AS id")
	require.Contains(t, fmt.Sprint(definitions[1:]), "now() AS as_of")
	require.Empty(t, definitionsOf("t"))
	s.administer("REVOKE ALL ON FUNCTION pg_get_viewdef(oid) FROM PUBLIC")
	require.Empty(t, definitionsOf("v"))
}

func TestRelationsOfAnExtensionAreInternal(t *testing.T) {
	t.Parallel()
	s := newSite(t, running.BorrowDatabase(t), "CREATE EXTENSION pg_buffercache; CREATE TABLE places ()")
	s.requireListing(true, "places")
	require.Contains(t, s.check("pg_buffercache"), "GRANT SELECT", "it can still be named")
}

// standIn makes a base type that holds text, since PostGIS and pgvector are too large to be fetched for each test run.
func standIn(name string) string {
	return fmt.Sprintf(`CREATE TYPE ext.%[1]s;
		CREATE FUNCTION ext.%[1]s_in(cstring) RETURNS ext.%[1]s LANGUAGE internal STRICT AS 'textin';
		CREATE FUNCTION ext.%[1]s_out(ext.%[1]s) RETURNS cstring LANGUAGE internal STRICT AS 'textout';
		CREATE TYPE ext.%[1]s (INPUT = ext.%[1]s_in, OUTPUT = ext.%[1]s_out, LIKE = text);`, name)
}

func TestConversionsFindTheirExtension(t *testing.T) {
	t.Parallel()
	s := newSite(t, running.BorrowDatabase(t), "CREATE SCHEMA ext;"+standIn("geometry")+standIn("vector")+`
		CREATE FUNCTION ext.st_srid(ext.geometry) RETURNS int LANGUAGE sql STRICT AS 'SELECT split_part(concat($1), $$ $$, 1)::int';
		CREATE FUNCTION ext.st_astext(ext.geometry, int) RETURNS text LANGUAGE sql STRICT AS 'SELECT $$POINT(1 2)$$';
		CREATE DOMAIN place AS ext.geometry;
		CREATE VIEW v AS SELECT at::place, '[0.5,1]'::ext.vector AS e FROM (VALUES ('4326 x'::ext.geometry), ('0 x'), (NULL)) AS p(at);
		GRANT SELECT ON v TO LOGIN_HERE`)
	s.requireValues("v", api.TaskPlan{Include: []api.Identifier{"at"}}, "4326 x", "0 x", "(null)")

	converted := api.TaskPlan{Columns: []api.ColumnOverride{{Name: "at", Type: "wkt"}, {Name: "e", Type: "json"}}}
	_, err := s.read("v", converted)
	require.ErrorContains(t, err, `GRANT USAGE ON SCHEMA "ext"`)
	s.administer("GRANT USAGE ON SCHEMA ext TO LOGIN_HERE")
	s.requireValues("v", converted, "SRID=4326;POINT(1 2)", "POINT(1 2)", "(null)", "[0.5,1]", "[0.5,1]", "[0.5,1]")
}
