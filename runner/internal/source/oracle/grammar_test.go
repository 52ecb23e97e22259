package oracle

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

// requireParsed wants the statements to be those that Oracle's own parser has last passed. That
// takes Java and a large download, so it runs only with -update, and leaves their digest behind.
func requireParsed(t *testing.T, statements []string) {
	const path = "testdata/statements.parsed"
	digest := fmt.Sprintf("%x\n", sha256.Sum256([]byte(strings.Join(statements, "\x00"))))
	if *sourcetest.Update {
		wrong := []string{"SELECT CASE WHEN a THEN 1 FROM t", "SELECT a FROM t WHERE", "ALTER SESSION SET = 'x'", "SET TRANSACTION READ NEVER"}
		require.Equal(t, wrong, refusedByParser(t, append(wrong, statements...)), "it has to refuse these, and no others")
		require.NoError(t, os.WriteFile(path, []byte(digest), 0o600))
	}
	parsed, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(parsed), digest, "Oracle's parser has not passed these statements: run this test with -update")
}

func refusedByParser(t *testing.T, statements []string) []string {
	sqlcl, err := testenv.Tool(t.Context(), "sqlcl")
	require.NoError(t, err)
	prefix := filepath.Dir(filepath.Dir(sqlcl))
	command := exec.CommandContext(t.Context(), filepath.Join(prefix, "bin", "java"), "-cp", filepath.Join(prefix, "opt", "sqlcl", "lib", "*"), "testdata/Parse.java")
	command.Stdin, command.Stderr = strings.NewReader(strings.Join(statements, "\x00")), os.Stderr
	output, err := command.Output()
	require.NoError(t, err)
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 })
}
