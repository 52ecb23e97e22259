package snowflake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	sf "github.com/snowflakedb/gosnowflake/v2"
	"golang.org/x/sync/errgroup"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// filesPerCopy is the most names that FILES takes.
const filesPerCopy = 1000

// partBytes is the least that S3 takes. An upload holds six parts in memory, and the driver's own are 64 MiB.
const partBytes = 5 << 20

// folder is where a staged table's files go. Its slash matters: paths are prefixes.
func (b *backend) folder(staged warehouse.Name) string {
	return stagePath("@" + b.stage() + "/" + staged.Table + "/")
}

// Load makes the table before its files, and Discard drops it after them. So listing tables finds all that a killed run has left.
func (b *backend) Load(ctx context.Context, load warehouse.Load) (warehouse.Name, error) {
	if load.Mailbox.SQL != "" {
		b.renewLogin() // All that follows is on a login that began after the last delivery.
	}
	own := schema.Columns{schema.Stored(schema.HashColumn, hashType)}
	if load.WithRemovals {
		own = append(own, warehouse.RemovalFlag)
	}
	if _, err := b.Define(ctx, warehouse.Definition{Name: load.Name, Lifetime: warehouse.Staged, Columns: slices.Concat(load.Table, own)}); err != nil {
		return load.Name, err
	}
	filled := slices.Concat(load.Columns, own)
	if load.Mailbox.SQL != "" {
		return load.Name, b.copyInto(ctx, load, filled, b.folder(load.Mailbox), load.Parts)
	}
	sent, err := b.upload(ctx, b.folder(load.Name), "", load)
	if err != nil {
		return load.Name, err
	}
	err = b.copyInto(ctx, load, filled, b.folder(load.Name), sent)
	b.purged[load.Name] = err == nil
	return load.Name, err
}

// copyInto loads files, checks each one's row count, and removes them.
func (b *backend) copyInto(ctx context.Context, load warehouse.Load, filled schema.Columns, folder string, sent map[string]int64) error {
	columns, casts, fields := make([]string, len(filled)), make([]string, len(filled)), fileSchema(load)
	for i, column := range filled {
		field := "$1:" + fields.Field(i).Name
		columns[i], casts[i] = names.Quote(land(column).Target), field+"::"+typeName(column.Type)
		if column.Type.Kind == landing.JSON {
			casts[i] = "PARSE_JSON(" + field + "::VARCHAR, 'd')"
		}
	}
	for files := range slices.Chunk(slices.Sorted(maps.Keys(sent)), filesPerCopy) {
		loaded, err := b.records(ctx, fmt.Sprintf("COPY INTO %s (%s) FROM (SELECT %s FROM %s) FILES = ('%s') FILE_FORMAT = "+
			"(TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE NULL_IF = ()) ON_ERROR = ABORT_STATEMENT PURGE = TRUE",
			load.Name.SQL, strings.Join(columns, ", "), strings.Join(casts, ", "), folder, strings.Join(files, "', '")))
		if err != nil {
			return err
		}
		if err := compareLoaded(files, sent, loaded); err != nil {
			return err
		}
	}
	return nil
}

// stagePath puts a path in quotes only if it has to: that is the form that Snowflake documents for odd characters.
func stagePath(path string) string {
	if strings.ContainsFunc(path, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`'\();,`, r) }) {
		return literal(path)
	}
	return path
}

func compareLoaded(files []string, sent map[string]int64, loaded []record) error {
	counts := map[string]int64{}
	for _, row := range loaded {
		counts[filepath.Base(row["file"])], _ = strconv.ParseInt(row["rows_loaded"], 10, 64) // A skipped file has none.
	}
	for _, file := range files {
		if counts[file] != sent[file] {
			return fmt.Errorf("COPY loaded %d of the %d rows in %s, so nothing was published: run again", counts[file], sent[file], file)
		}
	}
	return nil
}

// uploadParts is the Warehouse's Upload. Its files are named after the load, so that no other try at the range overwrites them.
func (b *backend) uploadParts(ctx context.Context, mailbox warehouse.Name, load warehouse.Load) (map[string]int64, error) {
	return b.upload(ctx, b.folder(mailbox), load.Name.Table+"_", load)
}

// upload sends one file while it writes the next, so two at most are on the disk, beside the driver's encrypted copy of one. It returns each file's row count.
func (b *backend) upload(ctx context.Context, folder, prefix string, load warehouse.Load) (sent map[string]int64, err error) {
	dir, err := os.MkdirTemp("", "viewsync-upload-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	sent = map[string]int64{}
	uploads, uploadCtx := errgroup.WithContext(ctx)
	uploads.SetLimit(1)
	for more := true; more && err == nil && uploadCtx.Err() == nil; {
		path := filepath.Join(dir, fmt.Sprintf("%s%06d.parquet", prefix, len(sent)))
		var rows int64
		if rows, more, err = writeParquet(uploadCtx, path, load); err == nil && rows > 0 {
			sent[filepath.Base(path)] = rows
			uploads.Go(func() error { return errors.Join(b.put(uploadCtx, path, folder), os.Remove(path)) })
		}
	}
	return sent, cmp.Or(uploads.Wait(), err, ctx.Err())
}

func (b *backend) put(ctx context.Context, path, folder string) error {
	statement := fmt.Sprintf("PUT %s %s AUTO_COMPRESS = FALSE SOURCE_COMPRESSION = NONE OVERWRITE = TRUE", literal("file://"+path), folder)
	return b.transfer(ctx, statement, "UPLOADED", "a file did not reach the stage")
}

// transfer runs a PUT or a GET of one file, which has to end with a status.
func (b *backend) transfer(ctx context.Context, statement, status, failure string) error {
	rows, err := b.records(sf.WithFileTransferOptions(ctx, &sf.SnowflakeFileTransferOptions{MultiPartThreshold: partBytes}), statement)
	isExplained := warehouse.IsAnswer(err) || isLoginEnded(err) || fault.Reason(err) != "" || ctx.Err() != nil
	if err != nil && isExplained || err == nil && len(rows) == 1 && rows[0]["status"] == status {
		return err
	}
	// The driver's message may hold a signed URL.
	return errors.New(failure + ": check that the account's cloud storage can be reached from here")
}

// Discard empties a mailbox's folder twice, since other pods may add files for as long as they find the table.
func (b *backend) Discard(ctx context.Context, staged warehouse.Name, isMailbox bool) error {
	remove := "REMOVE " + b.folder(staged)
	if !b.purged[staged] {
		if err := b.exec(ctx, remove); err != nil {
			return err
		}
	}
	delete(b.purged, staged)
	if err := b.exec(ctx, "DROP TABLE IF EXISTS "+staged.SQL); err != nil || !isMailbox {
		return err
	}
	return b.exec(ctx, remove)
}
