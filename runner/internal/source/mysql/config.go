package mysql

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

const defaultPort = 3306

var (
	urlScheme = regexp.MustCompile(`(?i)^(?:jdbc:)?(?:mysql2?|mariadb)(?:\+\w+)?://`)
	// goAddress is how the Go driver's own strings give the host.
	goAddress = regexp.MustCompile(`(^|@)tcp[46]?\(([^()@]*)\)(/|$)`)
	// variableName distinguishes a session variable from an option of some other client, which would be in camel case.
	variableName = regexp.MustCompile(`^[a-z0-9]+(?:_[a-z0-9]+)+$`)
)

// clientOptions look like session variables, but only tune other clients.
var clientOptions = []string{"connect_timeout", "read_timeout", "write_timeout", "use_unicode", "binary_prefix", "local_infile", "max_allowed_packet"}

var tlsModes = map[string]source.TLSMode{
	"disabled": source.TLSOff, "disable": source.TLSOff, "none": source.TLSOff, "false": source.TLSOff, "0": source.TLSOff,
	"preferred": source.TLSIfOffered, "prefer": source.TLSIfOffered,
	"required": source.TLSUnverified, "require": source.TLSUnverified, "trust": source.TLSUnverified, "skipverify": source.TLSUnverified,
	"verifyca":       source.TLSVerifyCA,
	"verifyidentity": source.TLSVerifyHost, "verifyfull": source.TLSVerifyHost, "true": source.TLSVerifyHost, "1": source.TLSVerifyHost,
}

// Accepts reports whether a connection string is one of MySQL's or MariaDB's.
func Accepts(connection string) bool {
	if source.HasScheme(connection) {
		return urlScheme.MatchString(connection)
	}
	if goAddress.MatchString(connection) {
		return true
	}
	// SQL Server's strings look the same, but have neither a port nor an SSL mode of their own.
	options, _ := source.ParseProperties(connection)
	if driver := strings.ToLower(options.Get("driver")); driver != "" {
		return strings.Contains(driver, "mysql") || strings.Contains(driver, "mariadb")
	}
	port := options.Get("port")
	return options.Get("server", "host") != "" && port != "1433" && port != "5432" && port+options.Get("sslmode") != ""
}

// connection is a connection string taken apart.
type connection struct {
	user, password, address, database string
	options                           source.Options
}

func split(text string) (c connection, err error) {
	scheme := urlScheme.FindString(text)
	if scheme == "" && !goAddress.MatchString(text) {
		c.options, err = source.ParseProperties(text)
		c.address = c.options.Take("server", "host")
		if c.options.Get("port") != "" {
			c.address += ":" + c.options.Take("port")
		}
		return c, err
	}
	parts := source.SplitURL(goAddress.ReplaceAllString(text[len(scheme):], "$1$2$3"))
	c = connection{user: parts.User, password: parts.Password, options: source.ParseQuery(parts.Query)}
	if scheme != "" { // The Go driver's strings escape nothing.
		c.user, c.password = source.Unescape(c.user), source.Unescape(c.password)
	}
	c.address, c.database, _ = strings.Cut(parts.Address, "/")
	c.database = source.Unescape(c.database)
	return c, nil
}

// parse returns the server, and the session variables that the string sets.
func parse(credentials source.Credentials) (sqldb.Server, source.Options, error) {
	c, err := split(credentials.URL)
	if err != nil {
		return sqldb.Server{}, nil, err
	}
	host, port, err := source.SplitHost(c.address)
	if err != nil {
		return sqldb.Server{}, nil, err
	}
	config := mysql.NewConfig()
	config.Net, config.Addr, config.Logger = "tcp", net.JoinHostPort(host, strconv.Itoa(cmp.Or(port, defaultPort))), &mysql.NopLogger{}
	config.User = cmp.Or(credentials.Username, c.user, c.options.Take("user", "username", "userid", "uid"))
	config.Passwd = cmp.Or(credentials.Password, c.password, c.options.Take("password", "pwd"))
	config.DBName = cmp.Or(c.database, c.options.Take("database", "initialcatalog"))
	config.ConnectionAttributes = "program_name:viewsync"
	if config.User == "" {
		return sqldb.Server{}, nil, errors.New("it names no user, and the Secret has no key username")
	}

	stated, err := statedTLS(&c.options)
	if err != nil {
		return sqldb.Server{}, nil, err
	}
	mode := credentials.Mode(stated, source.TLSIfOffered)
	if config.TLS, err = credentials.TLSConfig(mode, host); err != nil {
		return sqldb.Server{}, nil, err
	}
	config.AllowFallbackToPlaintext = mode == source.TLSIfOffered
	config.AllowCleartextPasswords = mode >= source.TLSVerifyCA // For PAM, LDAP and tokens, to a server that is known.

	server := sqldb.Server{Product: "MySQL", Secret: credentials.Secret, Host: host, Address: config.Addr}
	if strings.Contains(strings.ToLower(urlScheme.FindString(credentials.URL)), "mariadb") {
		server.Product = "MariaDB"
	}
	server.Connector = func(dialer *sqldb.Dialer) (driver.Connector, error) {
		own := config.Clone()
		own.DialFunc = dialer.DialContext
		return mysql.NewConnector(own)
	}
	variables, err := sessionVariables(c.options)
	return server, variables, err
}

func statedTLS(options *source.Options) (mode source.TLSMode, err error) {
	// Older JDBC drivers spell the mode with switches.
	var verify, trust bool
	on := map[string]source.TLSMode{"true": source.TLSUnverified, "1": source.TLSUnverified, "false": source.TLSOff, "0": source.TLSOff}
	err = errors.Join(
		source.Choose(options, &mode, on, "usessl", "ssl"),
		source.Choose(options, &mode, map[string]source.TLSMode{"true": source.TLSUnverified, "false": mode}, "requiressl"),
		source.Choose(options, &verify, source.Switch, "verifyservercertificate"),
		source.Choose(options, &trust, source.Switch, "trustservercertificate"),
	)
	if verify && !trust && mode != source.TLSOff {
		mode = source.TLSVerifyCA
	}
	options.Take("enabledtlsprotocols", "enabledsslprotocolsuites", "tlsversions") // No version below 1.2 is offered.
	return mode, errors.Join(err, source.Choose(options, &mode, tlsModes, "sslmode", "tls"), options.RefuseSecurity())
}

func sessionVariables(options source.Options) (variables source.Options, err error) {
	for pair := range strings.FieldsFuncSeq(options.Take("sessionvariables"), func(r rune) bool { return r == ',' || r == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		if !variableName.MatchString(name) {
			return nil, errors.New("its sessionVariables has to be name=value,name=value; give a value with a comma as an option of its own")
		}
		options = append(options, source.Option{Name: name, Value: value})
	}
	return slices.DeleteFunc(options, func(option source.Option) bool {
		return !variableName.MatchString(option.Name) || slices.Contains(clientOptions, option.Name)
	}), nil
}
