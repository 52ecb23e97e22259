package snowflake

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
)

// Check tries each privilege on an object that it then
// drops, since a listing of grants would miss those that come through other roles.
func (b *backend) Check(ctx context.Context, schema string, isWorkSchema bool) error {
	name := "VIEWSYNC_CHECK_" + rand.Text()
	try := func(kind, object, rest string) error {
		if err := b.exec(ctx, fmt.Sprintf("CREATE %s %s%s", kind, object, rest)); err != nil {
			return err
		}
		return b.exec(context.WithoutCancel(ctx), fmt.Sprintf("DROP %s IF EXISTS %s", kind, object))
	}
	err := try("TABLE", b.qualified(schema, name), ` ("X" BOOLEAN)`)
	switch {
	case hasCode(err, codeMissing):
		err = try("SCHEMA", b.schema(name), "") // The first run would make the schema, and own it.
		b.signOut()                             // That has changed the schema in use.
	case isWorkSchema:
		err = cmp.Or(err, try("STAGE", b.qualified(schema, name), ""))
	}
	return b.explainCreate(err, schema)
}
