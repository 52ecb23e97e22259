package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// SQLSTATE codes and classes.
const (
	featureNotSupported = "0A000"
	classData           = "22"
	uniqueViolation     = "23505"
	hasDependents       = "2BP01"
	noSuchSchema        = "3F000"
	deadlock            = "40P01"
	privilegeMissing    = "42501"
	nameTooLong         = "42622"
	duplicateObject     = "42710"
	noSuchTable         = "42P01"
	duplicateSchema     = "42P06"
	duplicateTable      = "42P07"
	invalidDefinition   = "42P16"
	limitExceeded       = "54000"
	nestedTooDeeply     = "54001"
	tooManyColumns      = "54011"
	lockNotAvailable    = "55P03"
)

// interruptions are the classes of error that say nothing against a statement: rollbacks, resources, locks, cancels, and the system.
var interruptions = []string{"40", "53", lockNotAvailable, "57", "58", "XX"}

// answer prints a server's error without its detail, which may quote a row.
type answer struct{ *pgconn.PgError }

func (a answer) Error() string { return fmt.Sprintf("%s (SQLSTATE %s)", a.message(), a.Code) }

func (a answer) Unwrap() error { return a.PgError }

func (a answer) message() string {
	if a.Hint == "" {
		return oneLine(a.Message)
	}
	return oneLine(a.Message + ". " + strings.TrimSuffix(a.Hint, "."))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func (a answer) cause() warehouse.Cause {
	switch {
	case a.Code == noSuchTable || a.Code == noSuchSchema:
		return warehouse.Missing
	case a.Code == privilegeMissing:
		return warehouse.Denied
	case slices.ContainsFunc(interruptions, func(class string) bool { return strings.HasPrefix(a.Code, class) }):
		return warehouse.Interrupted
	}
	return warehouse.Invalid
}

func (a answer) isRowTooBig() bool {
	return a.Code == limitExceeded && (a.Routine == "RelationGetBufferForTuple" || a.Routine == "raw_heap_insert")
}

func hasCode(err error, codes ...string) bool {
	server, ok := errors.AsType[answer](err)
	return ok && slices.Contains(codes, server.Code)
}

// explain turns an error of the driver's into a ServerError, or says that the connection is lost.
func (b *backend) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || b.conn.IsClosed() {
		return fault.New(api.ReasonDestinationUnreachable, "lost the connection to PostgreSQL at %s (%w): run again", b.server.Address(), err)
	}
	refused := answer{server}
	err = warehouse.ServerError{Cause: refused.cause(), Message: refused.message(), Err: refused}
	switch {
	case refused.Code == lockNotAvailable || refused.Code == deadlock:
		return fault.New(api.ReasonDestinationBusy, "another session holds a lock that %s needs (%w): find it in pg_stat_activity, or run again", subject(ctx), err)
	case refused.Code == privilegeMissing && refused.Routine == "check_enable_rls":
		return fault.Granting(fault.New(api.ReasonPermissionDenied, "row security would hide rows from viewsync (%w): "+
			"let role %s own the table, with NO FORCE ROW LEVEL SECURITY", refused, names.Quote(b.role)), "ALTER ROLE "+names.Quote(b.role)+" BYPASSRLS")
	case refused.Code == noSuchTable && strings.Contains(refused.Message, scratchSchema+"."):
		return fault.New(api.ReasonDestinationFailed, "a temporary table is gone (%w): run again, and not through a pooler in transaction mode", refused)
	case refused.isRowTooBig():
		return fault.New(api.ReasonValueRejected, "a row of %s does not fit in one of PostgreSQL's pages (%w): exclude some columns", subject(ctx), err)
	case refused.Code == tooManyColumns && refused.Routine == "ATExecAddColumn":
		return fault.New(api.ReasonSchemaRefused, "%s or its history can take no further column, since PostgreSQL counts the dropped ones too (%w): "+
			"drop or rename the table, and the next run makes it anew", subject(ctx), err)
	}
	return err
}

// subject names what a statement was for.
func subject(ctx context.Context) string {
	if target := warehouse.TaskOf(ctx).Target; target.Table != "" {
		return target.String()
	}
	return "the query"
}

func isLockTimeout(err error) bool { return hasCode(err, lockNotAvailable) }

func (b *backend) explainLockedOut(ctx context.Context, err error) error {
	server, _ := errors.AsType[warehouse.ServerError](err)
	return fault.New(api.ReasonDestinationBusy, "a change to the definition of %s, or of a table or view that goes with it, waited %s for other sessions "+
		"to let go of it (%w): end their transactions, which pg_stat_activity lists, or run again", subject(ctx), b.timeouts.ddlLock, server)
}

// isBlockedByDependents is true for the two ways in which the server protects what uses a table or a column.
func isBlockedByDependents(err error) bool {
	server, ok := errors.AsType[answer](err)
	return ok && (server.Code == hasDependents || server.Code == featureNotSupported && server.Detail != "")
}

// explainDependents passes on the server's detail, which names them.
func explainDependents(table string, err error) error {
	if !isBlockedByDependents(err) {
		return err
	}
	server, _ := errors.AsType[answer](err)
	dependents := strings.ReplaceAll(strings.ReplaceAll(server.Detail, "rule _RETURN on ", ""), "\n", "; ")
	return refuseForDependents(table, dependents)
}

func refuseForDependents(table, dependents string) error {
	return fault.New(api.ReasonSchemaRefused, "the columns of %s have to change, and %s: drop what depends on it, run again, and then put that back", table, dependents)
}
