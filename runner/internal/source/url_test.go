package source_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/source"
)

func FuzzSplitURL(f *testing.F) {
	f.Add("p@ss/w:rd#?% x", "application_name=etl@db")
	f.Add("line\nend", "")
	f.Add("x?hush=1", "password=a@b/c")
	f.Fuzz(func(t *testing.T, password, options string) {
		want := source.URL{User: "u", Password: url.QueryEscape(password), Address: "db:5432/shop", Query: "a=" + options}
		require.Equal(t, want, source.SplitURL("u:"+want.Password+"@db:5432/shop?a="+options))

		// Pasted as it is, only a password with an option in it can be taken for the end of an address.
		if _, afterMark, _ := strings.Cut(password, "?"); !strings.Contains(afterMark, "=") {
			want.Password = password
			require.Equal(t, want, source.SplitURL("u:"+password+"@db:5432/shop?a="+options))
		}
	})
}

func FuzzSplitHost(f *testing.F) {
	for _, seed := range []string{"db", " db , 1433", "[::1]:5432", "::1", "u:hush", "db:99999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		host, port, err := source.SplitHost(text)
		if err != nil {
			require.Regexp(t, `^it (names no host|has to name one host, with a number for its port)$|^its port is not from 1 to 65535$`, err.Error())
			return
		}
		require.NotEmpty(t, host)
		require.Contains(t, text, host)
		require.NotContains(t, host, "@")
		require.True(t, port >= 0 && port <= 65535, port)
	})
}
