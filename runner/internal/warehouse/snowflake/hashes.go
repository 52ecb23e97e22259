package snowflake

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	sf "github.com/snowflakedb/gosnowflake/v2"
	"github.com/snowflakedb/gosnowflake/v2/arrowbatches"

	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// Hashes takes Arrow batches, which are much faster than rows, where it knows that there are some and can check that none is lost.
func (b *backend) Hashes(ctx context.Context, query warehouse.HashQuery, each func(rowhash.Hash) bool) error {
	if query.Rows > 0 {
		return b.hashesInBatches(ctx, query, each)
	}
	return b.query(ctx, query.SQL, func(rows resultRows) error {
		for rows.Next() {
			var stored []byte
			if err := rows.Scan(&stored); err != nil || !each(hashOf(stored)) {
				return err
			}
		}
		return nil
	})
}

func (b *backend) hashesInBatches(ctx context.Context, query warehouse.HashQuery, each func(rowhash.Hash) bool) error {
	return b.send(ctx, func(ctx context.Context, conn *sql.Conn, _ *watchdog) error {
		return conn.Raw(func(driverConn any) (err error) {
			rows, err := driverConn.(driver.QueryerContext).QueryContext(arrowbatches.WithArrowBatches(ctx), query.SQL, nil)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, rows.Close()) }()
			batches, err := arrowbatches.GetArrowBatches(rows.(sf.SnowflakeRows))
			if err != nil {
				return err
			}
			return passHashes(ctx, batches, query.Rows, each)
		})
	})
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
	return rowhash.FromBytes(stored)
}
