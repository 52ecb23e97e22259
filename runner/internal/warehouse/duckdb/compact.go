package duckdb

// By default each checkpoint merges small row groups and drops deleted rows, which can rewrite 122,880
// rows for the sake of one, and would undo the small groups that large rows are kept in. So that is done only now and then.

import (
	"context"
	"fmt"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const (
	// compactEvery is in generations of any one table.
	compactEvery = 16
	// compactAtShare is the part of a table, as 1 in so many rows, whose removal is worth compacting for at once.
	compactAtShare = 4
	// strayGroups is how many small row groups the log of runs may have. Each run adds one, even if it moves no generation.
	strayGroups = 64
	// groupRows is how many rows fill one.
	groupRows = 122_880
)

func callsForCompaction(write *warehouse.Write) bool {
	return write.GenerationAfter/compactEvery > write.GenerationBefore/compactEvery || write.Removed*compactAtShare > write.Rows
}

func (b *backend) hasScatteredLog(ctx context.Context) (scattered bool, err error) {
	if err := b.use(ctx, qualifiedSchema(b.workSchema)); err != nil {
		return false, err
	}
	err = b.scanRow(ctx, fmt.Sprintf(
		"SELECT count(DISTINCT row_group_id) >= %d + (SELECT count(*) FROM runs) // %d FROM pragma_storage_info('runs')", strayGroups, groupRows), &scattered)
	return scattered, err
}

// compact leaves a file with large rows alone, since DuckDB takes all of its tables or none.
func (b *backend) compact(ctx context.Context) error {
	var tables []api.TableName
	widest, height := 0, int64(0)
	err := b.eachRow(ctx, func(row warehouse.Row) error {
		var name api.TableName
		var columns, size int64
		err := row.Scan(&name.Schema, &name.Table, &columns, &size)
		tables, widest, height = append(tables, name), max(widest, int(columns)), height+size
		return err
	}, "SELECT schema_name, table_name, column_count, estimated_size FROM duckdb_tables() WHERE database_name = ?", alias)
	if err != nil {
		return err
	}
	// What is pending goes first, so that nothing rests on the checkpoint that may not fit.
	if err := b.exec(ctx, "CHECKPOINT "+alias); err != nil {
		return err
	}
	for _, table := range tables {
		if large, err := b.hasLargeRows(ctx, table); large || err != nil {
			return err
		}
	}
	// It reads with one set of blocks, and writes with another.
	needed := b.bytesToMove(2*widest, sliceBytes)
	if needed > b.Budget.DuckDB(0) {
		return nil
	}
	err = b.setGrant(ctx, grant{bytes: min(max(needed, 2*perThread)+height*versionBytes, b.Budget.DuckDB(0)), threads: 1})
	if err == nil {
		err = b.exec(ctx, "RESET max_vacuum_tasks; PRAGMA force_checkpoint; CHECKPOINT "+alias)
	}
	if isOutOfMemory(err) { // The file is as it was.
		return nil
	}
	return err
}

// hasLargeRows reports whether a row group has so many blocks of long values that a vector of its rows would outgrow a slice.
func (b *backend) hasLargeRows(ctx context.Context, table api.TableName) (large bool, err error) {
	if strings.Contains(table.Schema+table.Table, `"`) { // The function below cannot be given such a name.
		return false, nil
	}
	err = b.scanRow(ctx, fmt.Sprintf(`
		SELECT count(*) FILTER (bytes > %[2]d / 2 AND bytes * %[3]d > %[2]d * height) > 1 FROM (
			SELECT sum(len(additional_block_ids)) * %[4]d AS bytes, sum(count) FILTER (column_path = '[0]') AS height
			FROM pragma_storage_info(%[1]s) GROUP BY row_group_id)`,
		literal(qualified(table.Schema, table.Table)), sliceBytes, vectorRows, b.blockSize), &large)
	return large, err
}
