package sqlcore

import (
	"errors"

	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// Refusal is a check within a commit that has rolled it back.
type Refusal struct {
	// Part is the position of the one that did not pass.
	Part int
	// Count is set if its table had the wrong number of rows. Else Verdict has what its audits found.
	Count   *warehouse.RowCountError
	Verdict audit.Verdict
}

// auditError rolls back the transaction of a table whose audits have not passed.
type auditError struct{ verdict audit.Verdict }

func (auditError) Error() string { return "an audit has not passed" }

// refusalOf returns nil unless a check is what has rolled a commit back.
func refusalOf(err error, part int) *Refusal {
	if count, ok := errors.AsType[warehouse.RowCountError](err); ok {
		return &Refusal{Part: part, Count: &count}
	}
	if audits, ok := errors.AsType[auditError](err); ok {
		return &Refusal{Part: part, Verdict: audits.verdict}
	}
	return nil
}
