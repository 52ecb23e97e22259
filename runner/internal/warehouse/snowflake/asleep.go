package snowflake

// This file implements warehouse.Asleep, with statements that Snowflake answers from its metadata.

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

func (b *backend) Signatures(ctx context.Context, objects []warehouse.Object, kind warehouse.StatementKind) ([]warehouse.Signature, error) {
	if kind == warehouse.Poll {
		b.renewLogin()
	}
	signatures, selected := make([]warehouse.Signature, len(objects)), make([]string, len(objects))
	var into []any
	for i, object := range objects {
		selected[i] = fmt.Sprintf("SYSTEM$LAST_CHANGE_COMMIT_TIME(%s), GET_DDL('%s', %[1]s)", literal(object.SQL), warehouse.Kind(object.IsView))
		into = append(into, &signatures[i].Change, &signatures[i].Definition)
	}
	err := b.eachRow(ctx, "SELECT "+strings.Join(selected, ", "), func(rows resultRows) error { return rows.Scan(into...) })
	for i := range signatures {
		signatures[i].Columns = parseDDL(signatures[i].Definition).columns
	}
	return signatures, err
}

func (b *backend) SetNote(ctx context.Context, note warehouse.Name, text string) error {
	err := b.exec(ctx, "COMMENT ON TABLE "+note.SQL+" IS "+literal(text))
	if hasCode(err, codeMissing) {
		return b.exec(ctx, "CREATE TRANSIENT TABLE "+note.SQL+" (UNUSED BOOLEAN) COMMENT = "+literal(text))
	}
	return err
}

func (b *backend) PutFile(ctx context.Context, note warehouse.Name, path string) error {
	return b.put(ctx, path, b.folder(note))
}

func (b *backend) GetFile(ctx context.Context, note warehouse.Name, folder string) (string, error) {
	statement := fmt.Sprintf("GET %s %s", b.folder(note), literal("file://"+folder+"/"))
	return filepath.Join(folder, warehouse.NoteFile), b.transfer(ctx, statement, "DOWNLOADED", "a file did not come from the stage")
}
