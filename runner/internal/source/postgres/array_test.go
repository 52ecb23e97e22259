package postgres

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/landing"
)

var textArray = &pgType{element: &pgType{kind: landing.Text}, delimiter: ','}

// printed quotes an element when the server would.
func printed(element string) string {
	if element != "" && !strings.EqualFold(element, "NULL") && !strings.ContainsAny(element, "\"\\{}, \t\n\r\v\f") {
		return element
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(element) + `"`
}

func FuzzArray(f *testing.F) {
	for _, seed := range [][2]string{{"a", ""}, {"NULL", `"\`}, {"[0:1]=", "{a,b}"}, {`{"a\`, "\x01é"}, {`"`, "}"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		new(arrayConverter).array(textArray, []byte(first)) // No text may make it panic or hang.
		if !utf8.ValidString(first) || !utf8.ValidString(second) {
			return
		}
		var converter arrayConverter
		converter.array(textArray, []byte("{{"+printed(first)+",NULL},{"+printed(second)+","+printed(first)+"}}"))
		var got [][]*string
		require.NoError(t, json.Unmarshal(converter.json, &got))
		require.Equal(t, [][]*string{{&first, nil}, {&second, &first}}, got)
	})
}
