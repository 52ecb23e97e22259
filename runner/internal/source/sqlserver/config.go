package sqlserver

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

const defaultPort = 1433

var (
	urlScheme = regexp.MustCompile(`(?i)^(?:jdbc:(?:jtds:)?)?(?:sqlserver|mssql)(?:\+\w+)?://`)
	// jdbcForm has properties after the address, where a URL has its query.
	jdbcForm = regexp.MustCompile(`^((?:\[[^\]]*\]|[^:;@/?]*)(?::\d+)?(?:/[^;@?]*)?);(\s*(?:[\w ]+=(?s:.*))?)$`)
	// instanceName is as in host\instance,port.
	instanceName = regexp.MustCompile(`\\+([^\\,:]+)`)
	hostOptions  = []string{"server", "datasource", "address", "addr", "networkaddress", "servername"}
)

// Accepts reports whether a connection string may be one of SQL Server's. Other databases have strings like ADO.NET's too.
func Accepts(connection string) bool {
	options, _ := source.ParseProperties(strings.TrimPrefix(connection, "odbc:"))
	return urlScheme.MatchString(connection) || !source.HasScheme(connection) && options.Get(hostOptions...) != ""
}

// split turns each form of connection string into options. The driver takes one that it does not know for localhost.
func split(connection string) (options source.Options, err error) {
	scheme := urlScheme.FindString(connection)
	if scheme == "" {
		return source.ParseProperties(strings.TrimPrefix(connection, "odbc:"))
	}
	var parts source.URL
	if match := jdbcForm.FindStringSubmatch(connection[len(scheme):]); match != nil {
		parts.Address = match[1]
		options, err = source.ParseProperties(match[2])
	} else {
		parts = source.SplitURL(connection[len(scheme):])
		options = source.ParseQuery(parts.Query)
	}

	// To the Go driver a path is an instance, and to all other tools a database.
	host, path, _ := strings.Cut(strings.TrimSuffix(parts.Address, "/"), "/")
	instance, database, both := strings.Cut(path, "/")
	if !both && options.Get("database", "databasename") == "" {
		instance, database = "", path
	}
	return append(source.Options{
		{Name: "server", Value: source.Unescape(host)},
		{Name: "instance", Value: source.Unescape(instance)},
		{Name: "database", Value: source.Unescape(database)},
		{Name: "user", Value: source.Unescape(parts.User)},
		{Name: "password", Value: source.Unescape(parts.Password)},
	}, options...), err
}

func parse(credentials source.Credentials) (config msdsn.Config, err error) {
	options, err := split(credentials.URL)
	if err != nil {
		return config, err
	}
	address, err := takeAddress(&options)
	if err != nil {
		return config, err
	}
	user := cmp.Or(credentials.Username, options.Take("user", "userid", "uid", "username"))
	if err := refuseOtherLogins(options, user); err != nil {
		return config, err
	}
	mode, encrypt, err := takeEncryption(&options, credentials)
	if err != nil {
		return config, err
	}

	// Only these reach the driver. Its timeout would end any slow read, and its time zone and GUID options change values.
	query := url.Values{"encrypt": {encrypt}, "app name": {cmp.Or(options.Take("appname", "applicationname", "app"), "viewsync")}}
	for name, value := range map[string]string{
		"database":              options.Take("database", "databasename", "initialcatalog"),
		"applicationintent":     map[string]string{"readonly": "ReadOnly"}[strings.ToLower(options.Take("applicationintent"))],
		"hostnameincertificate": options.Take("hostnameincertificate"),
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if err := options.RefuseSecurity(); err != nil {
		return config, err
	}
	address.RawQuery = query.Encode()
	if config, err = msdsn.Parse(address.String()); err != nil {
		return config, err
	}
	config.User, config.Password, config.DisableRetry = user, cmp.Or(credentials.Password, options.Take("password", "pwd")), true
	if config.TLSConfig != nil {
		// Without encryption the login still goes through TLS. The server wants each packet in one record.
		if config.TLSConfig, err = credentials.TLSConfig(max(mode, source.TLSUnverified), config.TLSConfig.ServerName); err == nil {
			config.TLSConfig.DynamicRecordSizingDisabled = true
		}
	}
	return config, err
}

func takeAddress(options *source.Options) (*url.URL, error) {
	server, instance := options.Take(hostOptions...), options.Take("instance", "instancename")
	if strings.HasPrefix(strings.ToLower(server), "tcp:") {
		server = server[len("tcp:"):]
	}
	if match := instanceName.FindStringSubmatch(server); match != nil {
		server, instance = strings.Replace(server, match[0], "", 1), strings.TrimSpace(match[1])
	}
	if port := options.Take("port", "portnumber"); port != "" {
		server += "," + port
	}
	host, port, err := source.SplitHost(strings.Replace(server, "(local)", ".", 1))
	if host == "." {
		host = "localhost"
	}
	if port == 0 && instance != "" { // SQL Server Browser knows its port.
		return &url.URL{Scheme: "sqlserver", Host: host, Path: instance}, err
	}
	return &url.URL{Scheme: "sqlserver", Host: net.JoinHostPort(host, strconv.Itoa(cmp.Or(port, defaultPort))), Path: instance}, err
}

func refuseOtherLogins(options source.Options, user string) error {
	integrated := strings.ToLower(options.Get("integratedsecurity", "trustedconnection"))
	method := strings.ToLower(strings.ReplaceAll(options.Get("authentication", "fedauth"), " ", ""))
	switch {
	case method != "" && method != "sqlpassword" && method != "notspecified":
		return errors.New("it asks for a Microsoft Entra login, which is not supported; use a SQL login")
	case user == "" && (integrated == "sspi" || source.Switch[integrated]):
		return errors.New(`it asks for the identity of a Windows session; give a SQL login, or DOMAIN\user, and its password`)
	case user == "":
		return errors.New("it names no user, and the Secret has no key username")
	}
	return nil
}

// takeEncryption returns how the certificate is checked, and the driver's word for what is encrypted.
func takeEncryption(options *source.Options, credentials source.Credentials) (mode source.TLSMode, encrypt string, err error) {
	err = source.Choose(options, &encrypt, map[string]string{
		"true": "true", "yes": "true", "mandatory": "true", "1": "true", "strict": "strict",
		"false": "false", "no": "false", "optional": "false", "0": "false", "disable": "disable",
	}, "encrypt")
	if encrypt != "" {
		mode = source.TLSVerifyHost
	}
	err = errors.Join(err, source.Choose(options, &mode, map[string]source.TLSMode{
		"true": source.TLSUnverified, "yes": source.TLSUnverified, "1": source.TLSUnverified,
		"false": source.TLSVerifyHost, "no": source.TLSVerifyHost, "0": source.TLSVerifyHost,
	}, "trustservercertificate"))
	switch encrypt {
	case "false", "disable":
		mode = source.TLSOff
	case "strict":
		mode = source.TLSVerifyHost
	}
	return credentials.Mode(mode, source.TLSUnverified), cmp.Or(encrypt, "true"), err
}

func serverOf(config msdsn.Config, secret string) sqldb.Server {
	server := sqldb.Server{Product: "SQL Server", Secret: secret, Host: config.Host, Database: strings.ToLower(config.Database)}
	if config.Instance != "" {
		server.Host += `\` + config.Instance
	}
	server.Address = server.Host
	if config.Port != 0 {
		server.Address += "," + strconv.FormatUint(config.Port, 10)
	}
	server.Connector = func(dialer *sqldb.Dialer) (driver.Connector, error) {
		connector := mssql.NewConnectorConfig(config)
		connector.Dialer = dialer
		return connector, nil
	}
	return server
}
