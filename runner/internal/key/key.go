// Package key finds, chooses and keeps track of the columns that identify a target's rows.
package key

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/viewsync/viewsync/runner/internal/schema"
)

// Key is a set of columns, by their names in the source.
type Key []string

// Equal reports whether two keys have the same columns, in any order.
func (k Key) Equal(other Key) bool { return len(k) == len(other) && k.Covers(other) }

// Covers reports whether k has every column of other.
func (k Key) Covers(other Key) bool {
	return !slices.ContainsFunc(other, func(name string) bool { return !slices.Contains(k, name) })
}

func (k Key) String() string { return "(" + strings.Join(k, ", ") + ")" }

// Counts are what it takes to judge a key on some rows.
type Counts struct {
	Rows     int64
	Distinct int64
	// Nulls is how many rows have a NULL in the key. If any do, Distinct may be off.
	Nulls int64
}

// Holds reports whether the key tells every row apart.
func (c Counts) Holds() bool { return c.Nulls == 0 && c.Distinct == c.Rows }

// String says why a key does not hold.
func (c Counts) String() string {
	if c.Nulls > 0 {
		return fmt.Sprintf("NULL in %d of %d rows", c.Nulls, c.Rows)
	}
	return fmt.Sprintf("%d distinct values across %d rows", c.Distinct, c.Rows)
}

// Profile is what a column's values rule out.
type Profile struct {
	HasNull bool
	// HasFraction is measured only for a column that MayBeWhole.
	HasFraction bool
	// HasLong is measured only for a column that has a LongestKey.
	HasLong bool
}

// Rows are loaded rows that can be searched for a key. Values compare by their bytes.
type Rows interface {
	// Count judges a key on every row.
	Count(ctx context.Context, key schema.Columns) (Counts, error)
	// Profile looks at every row of each column.
	Profile(ctx context.Context, columns schema.Columns) ([]Profile, error)
	// Sample returns up to limit rows, each with a fingerprint per column.
	// Equal values have equal fingerprints, and others all but never do.
	Sample(ctx context.Context, columns schema.Columns, limit int) ([][]uint64, error)
	// Scattered is Sample, of rows from all over the table. It may have to read them all.
	Scattered(ctx context.Context, columns schema.Columns, limit int) ([][]uint64, error)
	// Clashes is Sample, of rows that share their key with another that it returns.
	// It returns none only if no two rows share their key.
	Clashes(ctx context.Context, columns, key schema.Columns, limit int) ([][]uint64, error)
}
