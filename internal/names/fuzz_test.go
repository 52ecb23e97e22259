package names_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/viewsync/viewsync/internal/names"
)

func FuzzNames(f *testing.F) {
	f.Add(`"a.b" . [c]]d]`, "Order IDs")
	f.Add("`x`.y*", "\xff")
	f.Fuzz(func(t *testing.T, text, other string) {
		if relation, err := names.ParseRelation(text); err == nil {
			again, err := names.ParseRelation(relation.String())
			require.NoError(t, err)
			require.Equal(t, relation, again)
			pattern, err := names.ParsePattern(text)
			require.NoError(t, err)
			require.True(t, pattern.Matches(relation, true) || strings.Contains(text, `\`), "a name fits itself")
		}
		if text != "" && other != "" && !strings.Contains(text+other, "\x00") {
			listed := names.Relation{Schema: text, Name: other}
			read, err := names.ParseRelation(listed.String())
			require.NoError(t, err)
			require.Equal(t, listed, read)
			require.Equal(t, text, names.Bare(names.Quote(text)))
		}
		if label := names.Resource(text); label != "" {
			require.Empty(t, validation.IsDNS1123Label(label))
		}
		require.Equal(t, text == "", names.SnakeCase(text) == "")
		require.Contains(t, names.Match(text, []string{other, text}), 1)
	})
}
