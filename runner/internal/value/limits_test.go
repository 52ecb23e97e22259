package value

import (
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

func TestValuesAndRowsBeyondTheLimitsAreRefusedUnread(t *testing.T) {
	var columns schema.Columns
	for _, name := range []string{"a", "b", "c"} {
		columns = append(columns, schema.Column{SourceColumn: schema.SourceColumn{Name: name}, Type: landing.Type{Kind: landing.Binary}})
	}
	huge := make([]byte, maxValueBytes+1) // Never touched, and so it takes no memory.
	for want, row := range map[string][][]byte{
		"": {huge[1:], nil, huge[1:]},
		`column "b" holds a value of 268435457 bytes, and viewsync takes 256 MiB`:                         {nil, huge, {1}},
		`a row has 536870913 bytes, and viewsync takes 512 MiB: shorten its largest value, of column "c"`: {{1, 2}, huge[2:], huge[1:]},
	} {
		decoded := 0
		count := func(schema.Column) Decoder { return func(*Writer, []byte) error { decoded++; return nil } }
		err := NewBatcher(columns, count, false, Limits{}).Append(row, rowhash.Hash{})
		if want == "" {
			require.NoError(t, err)
			require.Equal(t, 2, decoded)
			continue
		}
		require.ErrorContains(t, err, want)
		require.Equal(t, api.ReasonValueRejected, fault.Reason(err))
		require.Zero(t, decoded)
	}
}
