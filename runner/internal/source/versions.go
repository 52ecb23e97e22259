package source

import "context"

// Versioned is a Snapshot that can tell whether its rows are those of an earlier one, without evaluating its relation.
type Versioned interface {
	// Inputs finds all that the rows depend on.
	Inputs(ctx context.Context) (Inputs, error)
	// RowVersions returns a text that stands for the versions of a table's rows that the snapshot sees, or else why there is none.
	// The snapshot is still of use then.
	RowVersions(ctx context.Context, table string) (versions, obstacle string, err error)
}

// Inputs are all that a relation's rows depend on. Two snapshots with equal Definitions, and equal row versions in the Tables, have the same rows.
type Inputs struct {
	// Definitions stands for all but the rows of the tables: the catalog, and the session's settings.
	Definitions string
	Tables      []string

	// Obstacle, if it is set, says why that cannot be proved, as the end of a sentence. Grants are the statements that would remove it, if any.
	Obstacle string
	Grants   []string
}
