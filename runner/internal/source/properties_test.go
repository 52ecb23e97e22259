package source

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// FuzzProperties wants a quoted value back as it was, whatever it holds, and no panic on any text.
func FuzzProperties(f *testing.F) {
	for _, seed := range []string{"", "a=b;c=d", `p@ss;"}'{`, "x=\"open", " ;; = ", "}}", "line\nend "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if options, err := ParseProperties(text); err == nil {
			require.LessOrEqual(t, len(options), strings.Count(text, "="))
		}
		if !utf8.ValidString(text) {
			return
		}
		for _, quotes := range []string{`""`, `''`, `{}`} {
			opening, closing := quotes[:1], quotes[1:]
			options, err := ParseProperties("Password = " + opening + strings.ReplaceAll(text, closing, closing+closing) + closing + " ;User=u")
			require.NoError(t, err)
			require.Equal(t, Options{{Name: "Password", Value: text}, {Name: "User", Value: "u"}}, options)
		}
	})
}
