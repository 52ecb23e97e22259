package sourcetest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// FuzzConnectionStrings wants any string to be taken or refused as SecretInvalid, without the Secret's password. It connects to nothing.
func FuzzConnectionStrings(f *testing.F, accepts func(string) bool, open Opener, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, url string) {
		const password = "hush-hush"
		if !accepts(url) || strings.Contains(url, password) {
			return
		}
		for _, credentials := range []source.Credentials{{URL: url}, {URL: url, Username: "u", Password: password}} {
			if _, err := open(credentials); err != nil {
				require.Equal(t, api.ReasonSecretInvalid, fault.Reason(err), "%v", err)
				require.NotContains(t, err.Error(), password)
			}
		}
	})
}
