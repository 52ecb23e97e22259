package mysql

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGTIDs(t *testing.T) {
	require.Empty(t, parseGTIDSet(""))
	require.Equal(t, map[string]uint64{"a-1": 9, "a-1:fix": 2, "b-2": 900}, parseGTIDSet("a-1:1-5:9:fix:1-2,\nb-2:500-900"))
	require.Empty(t, parseDomains(","))
	require.Equal(t, map[string]uint64{"domain 0": 12, "domain 7": 3}, parseDomains("0-1-12,7-1-3,0-2-9"))
}

func TestOnlyAReplicaThatMayCatchUpIsRefused(t *testing.T) {
	for name, tc := range map[string]struct {
		role role
		want bool
	}{
		"primary":                     {role{}, false},
		"writable, and won't tell":    {role{hidden: true}, false},
		"read-only, and won't tell":   {role{readOnly: true, hidden: true}, true},
		"follows by GTID":             {role{channels: []channel{{running: true, byGTID: true}}}, true},
		"follows by file, is stopped": {role{channels: []channel{{}}}, true},
		"follows by file, is current": {role{readOnly: true, channels: []channel{{running: true}}}, false},
	} {
		require.Equal(t, tc.want, tc.role.mayCatchUp(), name)
	}
}
