package pgconnect

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// The tables have each option as plain spells it. One that is in none of them is a setting for the server, which refuses it unless it knows it.

var punctuation = strings.NewReplacer("_", "", "-", "", " ", "")

func plain(name string) string { return punctuation.Replace(strings.ToLower(name)) }

// honoured gives libpq's word for each option that has one. A line starts with that word, and goes on with those of other clients.
var honoured = byEveryName(`
	host pghost
	hostaddr
	port pgport
	dbname database db pgdbname
	user username
	password
	passfile
	service
	servicefile
	options
	connect_timeout
	application_name
	client_encoding encoding charset
	search_path currentSchema
	target_session_attrs
	channel_binding
	require_auth
	krbsrvname kerberosServerName
	krbspn
	min_protocol_version
	max_protocol_version
	sslmode
	sslcert
	sslkey
	sslpassword
	sslcertmode
	sslrootcert
	sslsni
	sslnegotiation
	ssl_min_protocol_version
	ssl_max_protocol_version`)

func byEveryName(table string) map[string]string {
	words := map[string]string{}
	for line := range strings.Lines(table) {
		all := strings.Fields(line)
		for _, name := range all {
			words[plain(name)] = all[0]
		}
	}
	return words
}

// ignored are the options that only tune a client: its pool, caches, logs, buffers and timers.
var ignored = plainWords(
	// libpq
	`fallback_application_name keepalives keepalives_idle keepalives_interval keepalives_count tcp_user_timeout load_balance_hosts sslcompression
	sslkeylogfile gsslib gssdelegation tty`,
	// JDBC
	`adaptiveFetch adaptiveFetchMaximum adaptiveFetchMinimum allowEncodingChanges assumeMinServerVersion autosave binaryTransfer binaryTransferDisable
	binaryTransferEnable cancelSignalTimeout cleanupSavepoints compatible convertBooleanToNumeric databaseMetadataCacheFields
	databaseMetadataCacheFieldsMiB defaultRowFetchSize disableColumnSanitiser escapeSyntaxCallMode flushCacheOnDdl groupStartupParameters
	gssResponseTimeout gssUseDefaultCreds hideUnprivilegedObjects hostRecheckSeconds jaasApplicationName jaasLogin localSocketAddress loggerFile
	loggerLevel loginTimeout logLevel logServerErrorDetail logUnclosedConnections maxResultBuffer maxSendBufferSize preferQueryMode
	preparedStatementCacheQueries preparedStatementCacheSizeMiB prepareThreshold protocolVersion queryTimeout quoteReturningIdentifiers readOnly
	readOnlyMode receiveBufferSize recvBufferSize reWriteBatchedInserts sendBufferSize socketTimeout sslResponseTimeout sspiServiceClass stringtype
	tcpKeepAlive tcpNoDelay unknownLength useSpnego xmlFactoryFactory`,
	// SQLAlchemy, psycopg and asyncpg
	`async_fallback autocommit command_timeout conn_max_age max_cacheable_statement_size max_cached_statement_lifetime max_inactive_connection_lifetime
	max_overflow max_queries max_size min_size pool_pre_ping pool_recycle pool_size prepared_statement_cache_size statement_cache_size timeout`,
	// Prisma, node-postgres, Postgres.js, and what hosts add for them
	`allowExitOnIdle binary connection_limit connectionTimeoutMillis enableChannelBinding fetch_types idle_timeout idleTimeoutMillis keepAlive
	keepAliveInitialDelayMillis max max_connection_lifetime max_idle_connection_lifetime max_lifetime maxLifetimeSeconds maxUses min pgbouncer pool
	pool_timeout prepare supa uselibpqcompat workaround`,
	// pgx and lib/pq
	`binary_parameters default_query_exec_mode description_cache_capacity disable_prepared_binary_result min_read_buffer_size pool_health_check_period
	pool_max_conn_idle_time pool_max_conn_lifetime pool_max_conn_lifetime_jitter pool_max_conns pool_min_conns pool_min_idle_conns pool_ping_timeout
	prefer_simple_protocol statement_cache_capacity statement_cache_mode`,
)

func plainWords(lists ...string) map[string]bool {
	words := map[string]bool{}
	for name := range strings.FieldsSeq(strings.Join(lists, " ")) {
		words[plain(name)] = true
	}
	return words
}

// unsupported options would make the connection safer, or sign in another way, so it cannot go ahead without them.
var unsupported = regexp.MustCompile(`^(?:ssl(?:crl|crldir|identity|inline|factoryarg|hostnameverifier|passwordcallback)|pemkeyalgorithm|requirepeer|` +
	`oauth.*|scram(?:client|server)key|authenticationpluginclassname|socketfactory(?:arg)?)$`)

// meanings has the options whose value decides: it stands for one of libpq's keywords, or for nothing. Any other value is refused.
var meanings = map[string]map[string]source.Option{
	"targetservertype": {
		"any": {}, "primary": wants("primary"), "master": wants("primary"), "secondary": wants("standby"), "slave": wants("standby"),
		"prefersecondary": wants("prefer-standby"), "preferslave": wants("prefer-standby"),
	},
	"sslfactory": {
		"org.postgresql.ssl.libpqfactory": {}, "org.postgresql.ssl.nonvalidatingfactory": {},
		"org.postgresql.ssl.defaultjavasslfactory": {Name: "sslrootcert", Value: "system"},
	},
	"requiressl":  {"0": {}, "1": {Name: "ssl"}},
	"directtls":   {"false": {}, "true": {Name: "sslnegotiation", Value: "direct"}},
	"gssencmode":  {"disable": {}, "allow": {}, "prefer": {}},
	"replication": {"false": {}, "off": {}, "no": {}, "0": {}},
}

func wants(server string) source.Option {
	return source.Option{Name: "target_session_attrs", Value: server}
}

// swallowed finds an option in the value of another. That of password= would be sent, and logged, as a name.
var swallowed = regexp.MustCompile(`(?i)(?:^|[\s,;&])(?:host|port|dbname|database|user|username|password|pwd|sslmode)\s*=`)

// translation is a connection string's options in libpq's words.
type translation struct {
	keywords map[string]string
	// impliedMode is the sslmode that the option ssl stands for.
	impliedMode string
	// strict is Prisma's way to ask that the certificate be checked.
	strict bool
	// hosts are those that SQLAlchemy lists as host=a:5432&host=b:5432.
	hosts, ports []string
}

// translate returns the keywords that honour the options. With hasCA they check the server's certificate, which the driver's default does not.
func translate(options source.Options, hasCA bool) (map[string]string, error) {
	t := &translation{keywords: map[string]string{}}
	for _, option := range options {
		if err := t.add(option); err != nil {
			return nil, err
		}
	}
	if t.hosts != nil {
		t.keywords["host"], t.keywords["port"] = strings.Join(t.hosts, ","), strings.Join(t.ports, ",")
	}
	switch mode, stated := t.keywords["sslmode"]; {
	case hasCA && mode == "", t.strict && mode != "disable":
		t.keywords["sslmode"] = "verify-full"
	case hasCA && (mode == "allow" || mode == "prefer" || mode == "require"):
		t.keywords["sslmode"] = "verify-ca"
	case !stated && t.impliedMode != "":
		t.keywords["sslmode"] = t.impliedMode
	}
	return t.keywords, nil
}

func (t *translation) add(option source.Option) error {
	name, value := plain(option.Name), option.Value
	switch word := honoured[name]; {
	case word != "":
		return t.set(word, value)
	case name == "ssl":
		return t.addSSL(value)
	case name == "sslaccept":
		t.strict = plain(value) != "acceptinvalidcerts"
	case name == "schema": // Prisma's is one name, in its exact case.
		return t.set("search_path", names.Quote(value))
	case meanings[name] != nil:
		meaning, known := meanings[name][plain(value)]
		if !known {
			return fmt.Errorf("its option %s has a value that is not supported; remove it", option.Name)
		}
		if meaning.Name != "" {
			return t.add(meaning)
		}
	case unsupported.MatchString(name):
		return fmt.Errorf("its option %s is not supported; sign in with a password, and put certificates in the Secret as ca.crt, tls.crt and tls.key", option.Name)
	case !ignored[name]:
		t.keywords[option.Name] = value
	}
	return nil
}

func (t *translation) set(word, value string) error {
	if slices.Contains([]string{"host", "port", "dbname", "user"}, word) && swallowed.MatchString(value) {
		return fmt.Errorf("its option %s has no value, or runs into the next; give each a value, with a space between two, or & in a URL", word)
	}
	switch word {
	case "host":
		if host, port, err := net.SplitHostPort(value); err == nil && !strings.HasPrefix(host, "/") {
			t.hosts, t.ports = append(t.hosts, host), append(t.ports, port)
		}
	case "user":
		if value == "" {
			return nil
		}
	case "sslmode":
		value = strings.NewReplacer("_", "-", "no-verify", "require").Replace(strings.ToLower(value))
	}
	t.keywords[word] = value
	return nil
}

// addSSL takes the switch of JDBC and Node, or asyncpg's mode. The switch never turns off a check that sslmode has asked for.
func (t *translation) addSSL(value string) error {
	on, isSwitch := source.Switch[plain(value)]
	switch mode := t.keywords["sslmode"]; {
	case value != "" && !isSwitch:
		return t.set("sslmode", value)
	case value != "" && !on: // JDBC still uses TLS if the server insists.
		t.impliedMode = "allow"
	case mode == "":
		t.impliedMode = "require"
	case !strings.HasPrefix(mode, "verify"):
		t.keywords["sslmode"] = "require"
	}
	return nil
}
