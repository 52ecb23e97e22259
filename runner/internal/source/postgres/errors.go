package postgres

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// SQLSTATE codes and classes.
const (
	classConnection    = "08"
	classData          = "22"
	classSyntax        = "42"
	classAuthorization = "28"
	noSuchDatabase     = "3D000"
	recoveryConflict   = "40001"
	privilegeMissing   = "42501"
	noSuchRelation     = "42P01"
	notPopulated       = "55000"
	lockNotAvailable   = "55P03"
	queryCancelled     = "57014"
	classShutdown      = "57P"
)

func (s *Source) address() string {
	return net.JoinHostPort(s.config.Host, strconv.Itoa(int(s.config.Port)))
}

func (s *Source) explainConnect(err error) error {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch {
		case strings.HasPrefix(server.Code, classAuthorization):
			return fault.New(api.ReasonSourceLoginFailed, "PostgreSQL at %s refused the login (%s): "+
				"check the user and password in Secret %q, and the server's pg_hba.conf", s.address(), server.Message, s.secret)
		case server.Code == noSuchDatabase:
			return fault.New(api.ReasonSourceLoginFailed,
				"PostgreSQL at %s has no database %q: correct its name in Secret %q", s.address(), s.config.Database, s.secret)
		case server.Code == privilegeMissing:
			return fault.Granting(fault.New(api.ReasonPermissionDenied, "PostgreSQL at %s refused the login (%s): use another login",
				s.address(), server.Message), fmt.Sprintf("GRANT CONNECT ON DATABASE %s TO %s", names.Quote(s.config.Database), names.Quote(s.config.User)))
		}
		return fault.New(api.ReasonSourceUnreachable, "PostgreSQL at %s refused the connection (%s): "+
			"check the server, and the options in Secret %q", s.address(), server.Message, s.secret)
	}

	fix := "check the host, port and sslmode in Secret %q, and that the server is up and can be reached from here"
	if errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(x509.UnknownAuthorityError)) {
		fix = "put the server's CA under ca.crt in Secret %q, and use a host name that its certificate has"
	}
	return fault.New(api.ReasonSourceUnreachable, "cannot connect to PostgreSQL at %s (%s): %s",
		s.address(), lastCause(err), fmt.Sprintf(fix, s.secret))
}

// lastCause drops the driver's preamble, and all attempts but the last.
func lastCause(err error) string {
	if connect, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = connect.Unwrap()
	}
	text := err.Error()
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}

// explain turns an error from a query about a relation into its cause and fix.
func (s *Source) explain(err error, relation names.Relation) error {
	if fault.Reason(err) != "" {
		return err
	}
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || strings.HasPrefix(server.Code, classConnection) || strings.HasPrefix(server.Code, classShutdown) {
		return fault.New(api.ReasonSourceUnreachable, "lost the connection to PostgreSQL at %s while reading %s (%w): "+
			"the target is unchanged, so run again", s.address(), relation, err)
	}
	reason, fix := api.ReasonSourceFailed, "run the view's query in the source to find the fault"
	user := names.Quote(s.config.User)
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
