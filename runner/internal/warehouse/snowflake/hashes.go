package snowflake

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	sf "github.com/snowflakedb/gosnowflake/v2"
	"github.com/snowflakedb/gosnowflake/v2/arrowbatches"

	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

func (t *target) Hashes(ctx context.Context, each func(rowhash.Hash) bool) error {
	return t.streamHashes(ctx, "SELECT "+hashColumn+" FROM "+t.table, t.seen.rows, each)
}

func (t *target) streamHashes(ctx context.Context, query string, count int64, each func(rowhash.Hash) bool) error {
	conn, err := t.conn(ctx)
	if err != nil || count == 0 {
		return err
	}
	err = conn.Raw(func(driverConn any) (err error) {
		arrowCtx := arrowbatches.WithArrowBatches(sf.WithQueryTag(ctx, t.tag))
		rows, err := driverConn.(driver.QueryerContext).QueryContext(arrowCtx, query, nil)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, rows.Close()) }()
		batches, err := arrowbatches.GetArrowBatches(rows.(sf.SnowflakeRows))
		if err != nil {
			return err
		}
		return passHashes(ctx, batches, count, each)
	})
	return t.explain(ctx, t.noteFailure(err))
}

func passHashes(ctx context.Context, batches []*arrowbatches.ArrowBatch, want int64, each func(rowhash.Hash) bool) error {
	for _, batch := range batches {
		records, err := batch.WithContext(ctx).Fetch()
		if err != nil {
			return err
		}
		for _, record := range *records {
			want -= record.NumRows()
			if !passRecord(record, each) {
				return nil
			}
		}
	}
	if want > 0 {
		return fmt.Errorf("the table's hashes came %d short of its row count: run again", want)
	}
	return nil
}

func passRecord(record arrow.RecordBatch, each func(rowhash.Hash) bool) (more bool) {
	defer record.Release()
	values, _ := record.Column(0).(*array.Binary)
	for i := range int(record.NumRows()) {
		var hash rowhash.Hash
		if values != nil && values.IsValid(i) {
			hash = hashOf(values.Value(i))
		}
		if !each(hash) {
			return false
		}
	}
	return true
}

func hashOf(stored []byte) rowhash.Hash {
	if len(stored) != rowhash.Size {
		return rowhash.Hash{}
	}
	return rowhash.Hash{Hi: binary.BigEndian.Uint64(stored), Lo: binary.BigEndian.Uint64(stored[8:])}
}

func (t *target) HashesWithin(ctx context.Context, window *axis.Window) ([]rowhash.Hash, error) {
	return t.someHashes(ctx, within(window))
}

// within picks a window's rows of a table, as T.
func within(window *axis.Window) string {
	return "WHERE " + window.Condition("T."+landed(window.Column).quoted(), timeLiterals)
}

func (t *target) HashesOfStagedKeys(ctx context.Context, key schema.Columns) ([]rowhash.Hash, error) {
	return t.someHashes(ctx, "JOIN "+t.candidate+" C ON "+eachColumn(key, "T.%s = C.%[1]s", " AND "))
}

func (t *target) someHashes(ctx context.Context, rest string) (all []rowhash.Hash, err error) {
	err = t.each(ctx, func(rows *sql.Rows) error {
		var stored []byte
		err := rows.Scan(&stored)
		all = append(all, hashOf(stored))
		return err
	}, fmt.Sprintf("SELECT T.%s FROM %s T %s", hashColumn, t.table, rest))
	return all, t.explain(ctx, err)
}
