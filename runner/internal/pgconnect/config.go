package pgconnect

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
)

const (
	connectTimeout = 10 * time.Second
	readBuffer     = 256 << 10
)

var (
	urlScheme   = regexp.MustCompile(`(?i)^(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://`)
	keywordForm = regexp.MustCompile(`(?:^|\s)(?:host|hostaddr|dbname|service)\s*=`)
	sslMode     = regexp.MustCompile(`((?:^|[\s?&])sslmode\s*=\s*'?)([\w-]+)`)
)

// Example is the usual form of a connection string.
const Example = "postgres://user:password@host:5432/database"

// Accepts reports whether a connection string is one of PostgreSQL's.
func Accepts(connection string) bool {
	return urlScheme.MatchString(connection) || !source.HasScheme(connection) && keywordForm.MatchString(connection)
}

func parseConfig(credentials source.Credentials) (*pgconn.Config, error) {
	connection := tidyURL(credentials.URL)
	if len(credentials.CA) > 0 {
		connection = requireVerification(connection)
	}
	config, err := pgconn.ParseConfig(connection)
	if err != nil {
		// The driver's own message quotes the string. Only the cause of a TLS error is safe to show.
		if cause := errors.Unwrap(err); cause != nil && strings.Contains(err.Error(), "failed to configure TLS") {
			return nil, fault.New(api.ReasonSecretInvalid, "the connection string in Secret %q has a bad TLS option (%w): "+
				"correct sslmode, and put certificates in the Secret as ca.crt, tls.crt and tls.key", credentials.Secret, cause)
		}
		return nil, fault.New(api.ReasonSecretInvalid, "the connection string in Secret %q cannot be read: write it as "+
			"%s, and check its port and options", credentials.Secret, Example)
	}
	if err := applyCertificates(config, credentials); err != nil {
		return nil, err
	}
	config.User = cmp.Or(credentials.Username, config.User)
	config.Password = cmp.Or(credentials.Password, config.Password)
	config.Database = cmp.Or(config.Database, config.User)
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "viewsync")
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, readBuffer), w)
	}
	return config, nil
}

// tidyURL escapes a password that was pasted as it is.
func tidyURL(connection string) string {
	scheme := urlScheme.FindString(connection)
	if scheme == "" {
		return connection
	}
	parts := source.SplitURL(connection[len(scheme):])
	tidy := parts.Address
	if parts.User+parts.Password != "" {
		tidy = url.UserPassword(source.Unescape(parts.User), source.Unescape(parts.Password)).String() + "@" + tidy
	}
	if parts.Query != "" {
		// currentSchema is JDBC's word.
		tidy += "?" + strings.NewReplacer("@", "%40", "currentSchema=", "search_path=").Replace(parts.Query)
	}
	return "postgres://" + tidy
}

// requireVerification sees to it that a CA in the Secret is used: the driver's default checks no certificate.
func requireVerification(connection string) string {
	switch mode := sslMode.FindStringSubmatch(connection); {
	case mode != nil && (mode[2] == "allow" || mode[2] == "prefer" || mode[2] == "require"):
		return sslMode.ReplaceAllString(connection, "${1}verify-ca")
	case mode != nil:
		return connection
	case !urlScheme.MatchString(connection):
		return connection + " sslmode=verify-full"
	case strings.Contains(connection, "?"):
		return connection + "&sslmode=verify-full"
	}
	return connection + "?sslmode=verify-full"
}

func applyCertificates(config *pgconn.Config, credentials source.Credentials) error {
	roots, own, err := credentials.Certificates()
	configs := []*tls.Config{config.TLSConfig}
	for _, fallback := range config.Fallbacks {
		configs = append(configs, fallback.TLSConfig)
	}
	for _, each := range configs {
		if each != nil {
			each.RootCAs = cmp.Or(roots, each.RootCAs)
			each.Certificates = append(each.Certificates, own...)
		}
	}
	return err
}
