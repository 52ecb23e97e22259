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

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/value"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// filesPerCopy is the most names that FILES takes.
const filesPerCopy = 1000

func (t *target) stagedPrefix() string { return "STAGED_" + t.id + "_" }

// folder is where a staged table's files go. Its slash matters: paths are prefixes.
func (t *target) folder(table string) string { return "@" + t.workObject("FILES") + "/" + table + "/" }

func (t *target) Stage(ctx context.Context, load warehouse.Load) error {
	return t.stageRows(ctx, load, t.uploading(value.ArrowSchema(load.Columns), load.Batches))
}

func (t *target) StageRemovals(ctx context.Context, hashes []rowhash.Hash) error {
	return t.stageRemovals(ctx, t.uploading(value.HashBatches(ctx, hashes)))
}

// supply has a new table's files put in the stage. It returns their folder, and each one's row count.
type supply func(ctx context.Context, table string) (folder string, files map[string]int64, err error)

func (t *target) uploading(fields *arrow.Schema, batches <-chan arrow.RecordBatch) supply {
	return func(ctx context.Context, table string) (string, map[string]int64, error) {
		files, err := t.upload(ctx, t.folder(table), "", fields, batches)
		return t.folder(table), files, err
	}
}

func (t *target) stageRows(ctx context.Context, load warehouse.Load, files supply) (err error) {
	t.load, t.removals = load, ""
	t.candidate, err = t.stageTable(ctx, load.Columns, without(allLanded(load.Table), allLanded(load.Columns)), files)
	return t.explain(ctx, err)
}

func (t *target) stageRemovals(ctx context.Context, files supply) (err error) {
	t.removals, err = t.stageTable(ctx, nil, nil, files)
	return t.explain(ctx, err)
}

// createStaged makes a table that goes with the attempt, and returns its name. It comes before its
// files and goes after them, so that listing tables finds all that a dead run left.
func (t *target) createStaged(ctx context.Context, columns []column) (string, error) {
	// A name is never used twice, since COPY skips a file that it has seen before.
	name := fmt.Sprintf("%s%s_%d", t.stagedPrefix(), t.token, len(t.staged)+1)
	t.staged = append(t.staged, name)
	return name, t.create(ctx, t.options.WorkSchema, fmt.Sprintf("CREATE TRANSIENT TABLE %s (%s)", t.workObject(name), join(columns, column.definition)))
}

// stageTable loads files into a new table of these columns, the hash and some that stay empty, and returns it as SQL.
func (t *target) stageTable(ctx context.Context, filled schema.Columns, empty []column, files supply) (string, error) {
	columns, fields := append(allLanded(filled), own[0]), value.ArrowSchema(filled)
	name, err := t.createStaged(ctx, slices.Concat(columns, empty))
	if err != nil {
		return "", err
	}
	folder, sent, err := files(ctx, name)
	if err != nil {
		return "", err
	}

	table := t.workObject(name)
	casts := make([]string, len(columns))
	for i, c := range columns {
		field := "$1:" + fields.Field(i).Name
		if casts[i] = field + "::" + c.kind; c.kind == "VARIANT" {
			casts[i] = "PARSE_JSON(" + field + "::VARCHAR, 'd')"
		}
	}
	for files := range slices.Chunk(slices.Sorted(maps.Keys(sent)), filesPerCopy) {
		loaded, err := t.records(ctx, fmt.Sprintf("COPY INTO %s (%s) FROM (SELECT %s FROM %s) FILES = ('%s') FILE_FORMAT = "+
			"(TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE NULL_IF = ()) ON_ERROR = ABORT_STATEMENT",
			table, join(columns, column.quoted), strings.Join(casts, ", "), stagePath(folder), strings.Join(files, "', '")))
		if err != nil {
			return "", err
		}
		if err := compareLoaded(files, sent, loaded); err != nil {
			return "", err
		}
	}
	return table, nil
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

// upload sends one file while it writes the next, so two at most are on the disk. It returns each file's row count.
func (t *target) upload(
	ctx context.Context, folder, prefix string, fields *arrow.Schema, batches <-chan arrow.RecordBatch,
) (sent map[string]int64, err error) {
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
		if rows, more, err = writeParquet(uploadCtx, path, fields, batches); err == nil && rows > 0 {
			sent[filepath.Base(path)] = rows
			uploads.Go(func() error { return errors.Join(t.put(uploadCtx, path, folder), os.Remove(path)) })
		}
	}
	return sent, cmp.Or(uploads.Wait(), err, ctx.Err())
}

func (t *target) put(ctx context.Context, path, folder string) error {
	rows, err := t.records(ctx, fmt.Sprintf("PUT %s %s AUTO_COMPRESS = FALSE SOURCE_COMPRESSION = NONE OVERWRITE = TRUE",
		literal("file://"+path), stagePath(folder)))
	if err != nil && !rejected(err) && ctx.Err() == nil || err == nil && (len(rows) != 1 || rows[0]["status"] != "UPLOADED") {
		// The driver's message may hold a signed URL.
		return errors.New("a file did not reach the stage: check that the account's cloud storage can be reached from here")
	}
	return err
}

func (t *target) CleanUp(ctx context.Context) error {
	for ; t.discarded < len(t.staged); t.discarded++ {
		table := t.staged[t.discarded]
		if err := t.discard(ctx, table, table == t.mailbox); err != nil {
			return err
		}
	}
	t.candidate, t.removals = "", ""
	return nil
}

// discard removes a table and its files. If it is shared, other pods may add files for as long as they find it.
func (t *target) discard(ctx context.Context, table string, shared bool) error {
	remove := "REMOVE " + stagePath(t.folder(table))
	if err := t.exec(ctx, remove); err != nil {
		return err
	}
	if err := t.exec(ctx, "DROP TABLE IF EXISTS "+t.workObject(table)); err != nil || !shared {
		return err
	}
	return t.exec(ctx, remove)
}
