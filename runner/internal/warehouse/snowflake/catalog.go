package snowflake

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// maxShown is the most rows that SHOW gives.
const maxShown = 10_000

func (b *backend) List(ctx context.Context, database, typedSchema api.Identifier, prefix string) (objects []warehouse.Object, err error) {
	schema := objectName(typedSchema)
	in := b.exactSchema(database, schema)
	// LIKE ignores case. Its own wildcards only let more through, but a backslash would not match itself.
	rows, err := b.records(ctx, fmt.Sprintf("SHOW OBJECTS LIKE %s IN SCHEMA %s", literal(strings.ReplaceAll(prefix, `\`, "_")+"%"), in))
	switch {
	case hasCode(err, codeMissing, codeNoSchema):
		return nil, nil
	case len(rows) >= maxShown:
		return nil, fault.New(api.ReasonInvalidSpec, "%s has more tables whose names start with %q than Snowflake lists: write more of the name", in, prefix)
	}
	for _, row := range rows {
		if strings.HasPrefix(names.Fold(row["name"]), names.Fold(prefix)) {
			objects = append(objects, warehouse.Object{
				Name: b.exactName(database, schema, row["name"]), IsView: strings.HasSuffix(row["kind"], "VIEW"), Comment: row["comment"],
			})
		}
	}
	slices.SortFunc(objects, func(a, b warehouse.Object) int { return strings.Compare(a.Table, b.Table) })
	return objects, err
}

// defaultLength matches a VARCHAR or BINARY that is as long as viewsync makes it, or as Snowflake allows.
var defaultLength = regexp.MustCompile(`^(?:(VARCHAR)\((?:16777216|134217728)\)(?: COLLATE '')?|(BINARY)\((?:8388608|67108864)\))$`)

func (b *backend) Describe(ctx context.Context, object warehouse.Object, withExtras bool) (*warehouse.Description, error) {
	description := &warehouse.Description{}
	if withExtras {
		found, err := b.readDDL(ctx, object)
		if found == nil {
			return nil, err
		}
		description.IsView, description.HasPolicies = object.IsView, found.hasPolicyOrTag
	}
	if description.IsView { // Its query may no longer hold, which must not hide its policies.
		return description, nil
	}
	rows, err := b.records(ctx, "DESCRIBE TABLE "+object.SQL)
	if hasCode(err, codeMissing) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		description.Columns = append(description.Columns, schema.Stored(row["name"], typeOf(defaultLength.ReplaceAllString(row["type"], "$1$2"))))
	}
	return description, nil
}
