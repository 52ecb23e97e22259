package duckdb

// DuckDB keeps the first 2,048 rows that a transaction adds to a table in buffers of just that size, and never puts a
// buffer on the disk that is smaller than a block. So each such table pins memory, however few its rows: until
// the commit if it had rows, else until a checkpoint, and for good if it is outside the file. Many tables add up.

import (
	"context"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/schema"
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
	// blockOutsideFile is the size of the blocks of the databases memory and temp, whatever the settings.
	blockOutsideFile = 256 << 10
	// nullsBytes is the buffer that says which of a column's values are NULL.
	nullsBytes = vectorRows + 512
	// deletesBytes is what a table pins from its first delete until a checkpoint.
	deletesBytes = 256 << 10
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

// pinnedBytes returns what a table of these columns pins.
func pinnedBytes(columns schema.Columns, blockSize int64) (pinned int64) {
	for _, column := range columns {
		pinned += nullsBytes
		if buffer := vectorRows * valueBytes(column.Type); buffer < blockSize {
			pinned += buffer
		}
	}
	return pinned
}

// valueBytes returns what a value takes in a vector.
func valueBytes(t landing.Type) int64 {
	switch kind := t.Kind; {
	case kind == landing.Boolean:
		return 1
	case kind == landing.SmallInt, kind == landing.Decimal && t.Precision <= 4:
		return 2
	case kind == landing.Integer, kind == landing.Real, kind == landing.Date, kind == landing.Decimal && t.Precision <= 9:
		return 4
	case kind == landing.BigInt, kind == landing.Double, kind == landing.Time, kind == landing.Timestamp, kind == landing.Instant,
		kind == landing.Decimal && t.Precision <= 18:
		return 8
	default:
		return 16
	}
}

func (b *backend) noteStaged(load warehouse.Load, largestVector int64) {
	table, blockSize := stagedTable{inFile: isInFile(load.Name), largestVector: largestVector}, int64(blockOutsideFile)
	if table.inFile {
		blockSize = b.blockSize
	}
	table.pinned = pinnedBytes(append(dialect.OwnColumns(), load.Table...), blockSize)
	b.staged[load.Name.SQL] = table
}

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
