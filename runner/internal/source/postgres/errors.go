package postgres

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// SQLSTATE codes and classes.
const (
	classConnection  = "08"
	classData        = "22"
	classSyntax      = "42"
	recoveryConflict = "40001"
	privilegeMissing = "42501"
	noSuchRelation   = "42P01"
	notPopulated     = "55000"
	lockNotAvailable = "55P03"
	queryCancelled   = "57014"
	classShutdown    = "57P"
)

// explain turns an error from a query about a relation into its cause and fix.
func (s *Source) explain(err error, relation names.Relation) error {
	if fault.Reason(err) != "" {
		return err
	}
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || strings.HasPrefix(server.Code, classConnection) || strings.HasPrefix(server.Code, classShutdown) {
		return fault.New(api.ReasonSourceUnreachable, "lost the connection to PostgreSQL at %s while reading %s (%w): "+
			"the target is unchanged, so run again", s.server.Address(), relation, err)
	}
	reason, fix := api.ReasonSourceFailed, "run the view's query in the source to find the fault"
	user := names.Quote(s.server.User())
	switch {
	case server.Code == privilegeMissing && server.Routine == "check_enable_rls":
		reason, fix = api.ReasonPermissionDenied, fmt.Sprintf("row security would hide rows without a word. "+
			"To sync all rows, give BYPASSRLS to the view's owner (for a table or a security_invoker view, to the login). "+
			"To sync those that it shows, run ALTER ROLE %s SET row_security = on", user)
	case server.Code == privilegeMissing:
		return fault.Granting(fault.New(api.ReasonPermissionDenied, "cannot read %s (%s): if it is a security_invoker view, "+
			"grant SELECT on its tables too; else exclude the columns that the login may not read", relation, server.Message),
			fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s", names.Quote(relation.Schema), user),
			fmt.Sprintf("GRANT SELECT ON %s TO %s", quote(relation), user))
	case server.Code == lockNotAvailable && s.moment != "":
		return source.LockedOut(relation)
	case server.Code == noSuchRelation:
		reason, fix = api.ReasonRelationNotFound, "create it again, or remove its entry"
	case server.Code == notPopulated && server.Routine == "ExecOpenScanRelation":
		reason, fix = api.ReasonViewBroken, "run REFRESH MATERIALIZED VIEW on it in the source, which viewsync never does"
	case server.Code == queryCancelled:
		fix = fmt.Sprintf("if a timeout did it, raise that for the login, as with ALTER ROLE %s SET statement_timeout = 0", user)
	case server.Code == recoveryConflict:
		fix = "on a standby, raise max_standby_streaming_delay or turn on hot_standby_feedback"
	}
	return fault.New(reason, "cannot read %s (%s, SQLSTATE %s): %s", relation, server.Message, server.Code, fix)
}
