package postgres

import (
	"context"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// cascadingKeys are the foreign keys to a table whose action on a delete is CASCADE, SET NULL or SET DEFAULT.
const cascadingKeys = `
SELECT format('%I of %s', k.conname, k.conrelid::regclass)
FROM pg_constraint k JOIN pg_class c ON c.oid = k.confrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1::text AND c.relname = $2::text AND k.confdeltype IN ('c', 'n', 'd') ORDER BY 1`

// refuseCascades protects the tables that refer to a target. A row that changes is deleted and inserted, which would take its children with it.
func (b *backend) refuseCascades(ctx context.Context, table warehouse.Name) error {
	keys, err := b.queryTexts(ctx, cascadingKeys, table.Schema, table.Table)
	if err != nil || keys == nil {
		return err
	}
	return fault.New(api.ReasonTargetConflict, "a changed row of %s is deleted and inserted, so the ON DELETE action of foreign key %s would damage the rows "+
		"that refer to it: drop the key, or make it ON DELETE NO ACTION DEFERRABLE INITIALLY DEFERRED", table.SQL, names.List(keys))
}
