package destination_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/testenv"
)

// mayAsk is the code that may know which warehouse it has.
var mayAsk = []string{
	"internal/destination/",
	"runner/backends.go",
	"runner/internal/warehouse/duckdb/",
	"runner/internal/warehouse/postgres/",
	"runner/internal/warehouse/snowflake/",
}

// kindNames are the fields of api.Destination, this package's kinds, and the API's dialects.
var kindNames = []string{"DuckDB", "Snowflake", "Postgres", "DialectDuckDB", "DialectSnowflake", "DialectPostgres"}

// kindSelectors lists where code outside mayAsk selects one of kindNames. It goes by the name alone, which needs no build.
func kindSelectors(t *testing.T, tree fs.FS, folders ...string) (found []string) {
	t.Helper()
	visit := func(path string, _ fs.DirEntry, err error) error {
		exempt := slices.ContainsFunc(mayAsk, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
		if err != nil || exempt || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(tree, path)
		require.NoError(t, err)
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, path, text, parser.SkipObjectResolution)
		require.NoError(t, err)
		if importsTesting(file) {
			return nil
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok && slices.Contains(kindNames, selector.Sel.Name) {
				found = append(found, fmt.Sprintf("%s:%d: %s", path, positions.Position(selector.Pos()).Line, selector.Sel.Name))
			}
		}
		return nil
	}
	for _, folder := range folders {
		require.NoError(t, fs.WalkDir(tree, folder, visit))
	}
	return found
}

// importsTesting knows the files that support tests, which have to set up each warehouse.
func importsTesting(file *ast.File) bool {
	return slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"testing"` })
}

func TestNoOtherCodeAsksWhichWarehouseItHas(t *testing.T) {
	found := kindSelectors(t, os.DirFS(testenv.Root()), "cmd", "controllers", "internal", "runner")
	require.Empty(t, found, "ask destination.Of for a trait instead, and add one if none fits")
}

func TestAQuestionAboutTheKindIsFound(t *testing.T) {
	code := &fstest.MapFile{Data: []byte("package p\nvar a = spec.Snowflake == nil\nvar b = traits.Kind == destination.Postgres\nvar c = traits.TakesTurns")}
	tree := fstest.MapFS{"internal/plan/a.go": code, "internal/plan/a_test.go": code, "internal/destination/a.go": code}
	require.Equal(t, []string{"internal/plan/a.go:2: Snowflake", "internal/plan/a.go:3: Postgres"}, kindSelectors(t, tree, "internal"))
}
