// Package duckdb loads a DuckDB file.
package duckdb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "github.com/duckdb/duckdb-go/v2" // The driver.

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/value"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const (
	// alias is the file's name in SQL. By default it would be the file's own, which a schema may share.
	alias = "viewsync_destination"
	// settings keep DuckDB from fetching extensions, and leave compacting to compact.
	// A new file gets blocks of a quarter of the usual size, since a load holds three for each column.
	settings = "?autoinstall_known_extensions=false&autoload_known_extensions=false&max_vacuum_tasks=0&default_block_size=65536"

	lockWait = 30 * time.Second
	lockPoll = 200 * time.Millisecond
)

// file is a connection to a DuckDB file, which holds the file's lock.
type file struct {
	db            *sql.DB
	conn          *sql.Conn
	inTransaction bool
}

func attach(ctx context.Context, path, options string) (*file, error) {
	db, err := sql.Open("duckdb", settings)
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	f := &file{db: db, conn: conn}
	if err := f.lock(ctx, path, options); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *file) lock(ctx context.Context, path, options string) error {
	// An absolute path cannot be taken for :memory: or a URL.
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	statement := fmt.Sprintf("SET TimeZone = 'UTC'; SET temp_directory = %s; ATTACH %s AS %s (TYPE duckdb%s)",
		literal(absolute+".tmp"), literal(absolute), alias, options)
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	for {
		err := f.exec(context.WithoutCancel(ctx), statement)
		if err == nil {
			return nil
		}
		if !strings.Contains(err.Error(), "Could not set lock") {
			return fault.New(api.ReasonDestinationFailed, "cannot open %s as a DuckDB file (%w): "+
				"check destination.duckdb.path, and that the file and its folder can be written", path, err)
		}
		select {
		case <-time.After(lockPoll):
		case <-ctx.Done():
			return fault.New(api.ReasonDestinationBusy, "another program keeps %s locked: close it, or let it finish. "+
				"A DuckDB file has one writer, and no reader beside it", path)
		}
	}
}

// Close releases the file's lock.
func (f *file) Close() error { return errors.Join(f.conn.Close(), f.db.Close()) }

func (f *file) exec(ctx context.Context, statement string, args ...any) error {
	_, err := f.conn.ExecContext(ctx, statement, args...)
	return err
}

func (f *file) execAll(ctx context.Context, statements []string) error {
	if len(statements) == 0 {
		return nil
	}
	return f.exec(ctx, strings.Join(statements, "; "))
}

func (f *file) each(ctx context.Context, scan func(*sql.Rows) error, query string, args ...any) error {
	return warehouse.EachRow(ctx, f.conn, scan, query, args...)
}

// Transaction commits what work does, or none of it. Within another, it is a part of that one.
func (f *file) Transaction(ctx context.Context, work func() error) error {
	if f.inTransaction {
		return work()
	}
	f.inTransaction = true
	defer func() { f.inTransaction = false }()
	// An interrupted BEGIN or COMMIT would leave it unknown whether it took effect.
	steady := context.WithoutCancel(ctx)
	if err := f.exec(steady, "BEGIN"); err != nil {
		return err
	}
	err := work()
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return errors.Join(err, f.exec(steady, "ROLLBACK"))
	}
	return f.exec(steady, "COMMIT")
}

// Warehouse is a DuckDB file, open for writing.
type Warehouse struct {
	*file
	workSchema string
	Resources
	granted   grant
	blockSize int64
	// untidy says that Close is to compact the file.
	untidy bool
}

// Open creates the file if it is missing, and waits up to 30 s for its lock.
func Open(ctx context.Context, path, workSchema string, resources Resources) (*Warehouse, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, fault.New(api.ReasonDestinationFailed,
			"cannot make the folder for %s (%w): check destination.duckdb.path", path, err)
	}
	f, err := attach(ctx, path, "")
	if err != nil {
		return nil, err
	}
	w := &Warehouse{file: f, workSchema: workSchema, Resources: resources}
	if err := cmp.Or(w.giveAll(ctx), w.confine(ctx, path), w.prepare(ctx)); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot prepare %s: %w", path, err), f.Close())
	}
	return w, nil
}

// Close compacts the file if that is due, and releases its lock.
func (w *Warehouse) Close() (err error) {
	if w.untidy {
		err = w.compact(context.Background())
	}
	return errors.Join(err, w.file.Close())
}

// confine keeps a user's query from other files, and so from the Secrets.
func (w *Warehouse) confine(ctx context.Context, path string) error {
	statement := "SET enable_external_access = false"
	if strings.Contains(filepath.Base(path), "?") { // DuckDB would not know that file's log for its own.
		folder, err := filepath.Abs(filepath.Dir(path))
		if err != nil {
			return err
		}
		statement = "SET allowed_directories = [" + literal(folder) + "]; " + statement
	}
	return w.exec(ctx, statement)
}

func (w *Warehouse) prepare(ctx context.Context) error {
	// The two settings let a load write each row group as soon as it is full, which bounds its memory.
	err := w.exec(ctx, fmt.Sprintf(`
		SET preserve_insertion_order = false;
		SET write_buffer_row_group_count = 1;
		CREATE SCHEMA IF NOT EXISTS %s.%s;
		CREATE TABLE IF NOT EXISTS %s (
			target_schema VARCHAR NOT NULL, target_table VARCHAR NOT NULL, token VARCHAR NOT NULL, state JSON);
		CREATE TABLE IF NOT EXISTS %s (
			run_id VARCHAR, namespace VARCHAR, pipeline VARCHAR, task VARCHAR,
			source_relation VARCHAR, target_schema VARCHAR, target_table VARCHAR, mode VARCHAR, generation BIGINT,
			rows_read BIGINT, rows_inserted BIGINT, rows_updated BIGINT, rows_deleted BIGINT,
			started_at TIMESTAMPTZ, finished_at TIMESTAMPTZ)`,
		alias, names.Quote(w.workSchema), w.workTable("state"), w.workTable("runs")))
	if err != nil {
		return err
	}
	if err := w.conn.QueryRowContext(ctx, "SELECT block_size FROM pragma_database_size() WHERE database_name = ?", alias).Scan(&w.blockSize); err != nil {
		return err
	}
	if w.untidy, err = w.hasScatteredLog(ctx); err != nil {
		return err
	}
	return w.dropDeadCandidates(ctx)
}

// dropDeadCandidates drops every candidate: with the lock just taken, none can belong to a live run.
func (w *Warehouse) dropDeadCandidates(ctx context.Context) error {
	var drops []string
	err := w.each(ctx, func(rows *sql.Rows) error {
		var name api.TableName
		err := rows.Scan(&name.Schema, &name.Table)
		drops = append(drops, "DROP TABLE "+qualified(name))
		return err
	}, "SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = ? AND regexp_full_match(table_name, ?)",
		alias, candidatePrefix+"[A-Z2-7]{26}")
	if err != nil {
		return err
	}
	return w.execAll(ctx, drops)
}

// RollsBackDDL implements warehouse.Warehouse.
func (*Warehouse) RollsBackDDL() bool { return true }

// Limits implements warehouse.Warehouse.
func (*Warehouse) Limits() value.Limits { return value.Limits{} }

// Landing implements warehouse.Warehouse.
func (*Warehouse) Landing(columns schema.Columns) ([]string, error) {
	described := make([]string, len(columns))
	for i, column := range columns {
		described[i] = column.Target + " " + typeName(column.Type)
	}
	return described, nil
}

func (w *Warehouse) workTable(name string) string {
	return qualified(api.TableName{Schema: w.workSchema, Table: name})
}

var _ warehouse.Warehouse = (*Warehouse)(nil)
