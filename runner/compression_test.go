package runner_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTextThatBeliesItsFirstBatchLandsExactly(t *testing.T) {
	t.Parallel()
	f := duckDB.newFixture(t, `CREATE TABLE t AS SELECT n AS id, md5(n::text) AS token FROM generate_series(1, 5000) n;
		CREATE VIEW v AS SELECT * FROM t`)
	f.sync("Full +5000 ~0 -0 key=id KeyDiscovered Promoted")
	require.Equal(t, []string{"FSST"}, f.query("SELECT DISTINCT compression FROM pragma_storage_info('v') WHERE column_path = '[1]'"))

	for _, token := range []string{"NULL", "''", "repeat('long', 50000)"} {
		f.source("UPDATE t SET token = " + token + " WHERE id <= 3")
		f.sync("RowHash +0 ~3 -0 key=id")
		f.requireEqual()
	}
}
