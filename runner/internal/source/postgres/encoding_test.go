package postgres_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

// requireListing also holds check to a warning if, and only if, a relation is left out.
func (s *site) requireListing(complete bool, want ...string) {
	s.t.Helper()
	from := connect(s.t, s.url)
	catalog, err := from.List(s.t.Context())
	require.NoError(s.t, err)
	var found []string
	for _, listed := range catalog {
		if !listed.Internal {
			found = append(found, listed.Name)
		}
	}
	require.Equal(s.t, want, found)
	warnings, err := from.Check(s.t.Context())
	require.NoError(s.t, err)
	require.Equal(s.t, complete, len(warnings) == 0, fmt.Sprint(warnings))
}

func TestDatabaseThatStoresAnyBytes(t *testing.T) {
	t.Parallel()
	s := newSite(t, running.NewDatabase(t, "TEMPLATE template0 ENCODING SQL_ASCII"), `
		CREATE VIEW people AS SELECT * FROM (VALUES (E'Ren\xe9e', ARRAY[E'\x80']), ('Al', NULL)) AS p(name, signs);
		CREATE VIEW undefined AS SELECT 'fine' AS name, E'\x9d' AS remark;
		DO $$ BEGIN EXECUTE E'CREATE TABLE "r\xe9sum\xe9" AS SELECT 1 AS id; CREATE VIEW years AS SELECT 2030 AS "ann\xe9e"'; END $$;
		GRANT SELECT ON ALL TABLES IN SCHEMA public TO LOGIN_HERE`)
	s.requireListing(false, "people", "undefined", "years")
	sourcetest.RequireFault(t, s.failure("people"), api.ReasonValueRejected, `column "name"`)
	sourcetest.RequireFault(t, s.failure("years"), api.ReasonValueRejected, "name of column", "client_encoding")
	sourcetest.RequireFault(t, s.failure("résumé"), api.ReasonRelationNotFound, "client_encoding")
	sourcetest.RequireFault(t, s.with("client_encoding=SJIS").failure("people"), api.ReasonSecretInvalid, "client_encoding")

	s = s.with("client_encoding=windows-1252")
	s.requireListing(true, "people", "résumé", "undefined", "years")
	s.requireValues("people", api.TaskPlan{Where: "name = 'Renée'"}, "Renée", `["€"]`)
	s.requireValues("résumé", api.TaskPlan{}, "1")
	s.requireValues("years", api.TaskPlan{Include: []api.Identifier{"année"}}, "2030")
	sourcetest.RequireFault(t, s.failure("undefined"), api.ReasonValueRejected, `column "remark"`)
	_, err := s.read("people", api.TaskPlan{Where: "name = 'Łucja'"})
	sourcetest.RequireFault(t, err, api.ReasonInvalidSpec, "client_encoding lacks")
}

func TestByteThatTheServerCannotConvert(t *testing.T) {
	t.Parallel()
	s := newSite(t, running.NewDatabase(t, "TEMPLATE template0 ENCODING WIN1252"), `
		CREATE VIEW v AS SELECT 1 AS id, E'caf\xe9' AS name, ARRAY[E'a\x9db'] AS remarks;
		DO $$ BEGIN EXECUTE E'CREATE TABLE "a\x9d" (); CREATE TABLE "b\x81" ()'; END $$;
		GRANT SELECT ON v TO LOGIN_HERE`).with("client_encoding=LATIN2")
	s.requireListing(false, "v")
	sourcetest.RequireFault(t, s.failure("v"), api.ReasonValueRejected, `column "remarks"`, "0x9d")
	s.requireValues("v", api.TaskPlan{Exclude: []api.Identifier{"remarks"}}, "1", "café")
}
