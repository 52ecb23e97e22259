package schema_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

func TestTooManyColumnsAreRefusedUnlessSomeAreExcluded(t *testing.T) {
	described := make([]schema.SourceColumn, schema.MaxColumns+1)
	for i := range described {
		described[i].Name = fmt.Sprint("c", i)
	}
	_, err := schema.Select(described, api.TaskPlan{Relation: "v"}, api.NamingSource)
	require.ErrorContains(t, err, "v: it has 2001 columns, and viewsync takes 2000")
	require.Equal(t, api.ReasonInvalidSpec, fault.Reason(err))

	columns, err := schema.Select(described, api.TaskPlan{Exclude: []api.Identifier{"c7"}}, api.NamingSource)
	require.NoError(t, err)
	require.Len(t, columns, schema.MaxColumns)
}
