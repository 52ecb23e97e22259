package names_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/names"
)

func TestCover(t *testing.T) {
	columns := []string{"ssn", "SSN", "Spouse_SSN", "ssn\nold", "count(*)", "count(id)", "up %", "?column?", "e\u0301mail", "a.b"}
	for typed, want := range map[string]string{
		"ssn": "ssn|SSN", ` "Ssn" `: "ssn|SSN", "snn": "",
		"*_ssn": "Spouse_SSN", " *SSN* ": "ssn|SSN|Spouse_SSN|ssn\nold", "É*": "e\u0301mail", "*.*": "a.b",
		"COUNT(*)": "count(*)", "count(**)": "count(*)|count(id)", `"*_ssn"`: "",
		"%": "", "ss?": "", "*%": "up %", "?*": "?column?",
	} {
		require.Equal(t, want, strings.Join(names.Cover(typed, columns), "|"), typed)
	}
}
