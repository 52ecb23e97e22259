package schema_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

func TestExcludeTakesWildcards(t *testing.T) {
	described := []schema.SourceColumn{{Name: "id"}, {Name: "Email"}, {Name: "work_email"}, {Name: "a*"}, {Name: "ab"}}
	for _, task := range []api.TaskPlan{
		{Exclude: []api.Identifier{"*email", "a*"}},
		{ExcludeIfPresent: []api.Identifier{"*email", "a*", "none*"}},
		{Exclude: []api.Identifier{"email"}, ExcludeIfPresent: []api.Identifier{"w*", "A*"}},
	} {
		columns, err := schema.Select(described, task, api.NamingSource)
		require.NoError(t, err)
		require.Equal(t, []string{"id", "ab"}, columns.Names(), "%+v", task)
	}
	_, err := schema.Select(described, api.TaskPlan{Exclude: []api.Identifier{"none*"}}, api.NamingSource)
	require.ErrorContains(t, err, `exclude names "none*", which is not among the columns`)
}
