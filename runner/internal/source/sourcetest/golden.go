package sourcetest

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Update says that the files in testdata are to be written anew.
var Update = flag.Bool("update", false, "rewrite testdata/statements.sql")

// RequireGolden holds statements to testdata/statements.sql, and returns them as they are there: sorted, and each once.
func RequireGolden(t *testing.T, statements []string) []string {
	const path = "testdata/statements.sql"
	statements = slices.Compact(slices.Sorted(slices.Values(statements)))
	text := strings.Join(statements, ";\n\n") + ";\n"
	if *Update {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(want), text, "if the change is meant, run this test with -update")
	return statements
}
