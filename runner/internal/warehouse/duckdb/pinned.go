package duckdb

// DuckDB keeps the first 2,048 rows that a transaction adds to a table in buffers of just that size, and never puts a
// buffer on the disk that is smaller than a block. So each such table pins memory, however few its rows: until
// the commit if it had rows, else until a checkpoint, and for good if it is outside the file. Many tables add up.

import (
	"context"

	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

var (
	// usualFormat has blocks of a quarter of DuckDB's own size, since a load holds three for each column.
	usualFormat = map[string]string{"default_block_size": "65536"}
	// formatForManyTables has blocks no larger than the buffer of a column of 8 bytes, so only narrower ones stay pinned. In the oldest
	// version of the format, the columns' statistics would fill so many of those that a checkpoint takes quadratic time.
	formatForManyTables = map[string]string{"default_block_size": "16384", "storage_compatibility_version": "v1.2.0"}
)

const (
	// manyTables is the number, in one transaction, from which a new file gets that format.
	manyTables = 100
	// pinnedColumnBytes is the most that a column pins: 16 bytes for each value, and one for whether it is NULL.
	pinnedColumnBytes = vectorRows * 17
	// stagedShare is how much the staged tables may pin outside the file, and again in it.
	stagedShare = 12 * memory.MiB
)

// stagedTable is what is known of one that was loaded.
type stagedTable struct {
	inFile bool
	// pinned is in bytes.
	pinned int64
	// largestVector is how many bytes of its rows DuckDB holds at once while it copies them.
	largestVector int64
}

func (r Resources) formatOf(path string) map[string]string {
	if r.TablesTogether >= manyTables && !exists(path) {
		return formatForManyTables
	}
	return usualFormat
}

// pinnedByStaged returns what the staged tables pin.
func (b *backend) pinnedByStaged() (inFile, outside int64) {
	for _, table := range b.staged {
		if table.inFile {
			inFile += table.pinned
		} else {
			outside += table.pinned
		}
	}
	return inFile, outside
}

func (b *backend) pinnedBytes(columns int) int64 { return int64(columns) * pinnedColumnBytes }

// placeStaged keeps a table out of the file, which is faster, unless it may become its target or others
// already pin their share of memory. It also frees what those in the file pin, once that is their share.
func (b *backend) placeStaged(ctx context.Context, load warehouse.Load) (warehouse.Name, error) {
	inFile, outside := b.pinnedByStaged()
	if load.Final == nil && outside < stagedShare {
		return nameOutsideFile("memory", load.Name.Table), nil
	}
	if inFile < stagedShare || b.inTransaction {
		return load.Name, nil
	}
	for name, table := range b.staged {
		if table.inFile {
			table.pinned = 0
			b.staged[name] = table
		}
	}
	return load.Name, b.exec(ctx, "CHECKPOINT "+alias)
}
