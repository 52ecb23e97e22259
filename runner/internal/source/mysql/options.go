package mysql

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/viewsync/viewsync/runner/internal/source"
)

// wishes are what a connection string asks of a session.
type wishes struct {
	variables []variable
	encoding
}

// variable is a session variable, or with an @ a user variable.
type variable struct {
	name, value string
	// doubtful says that it may as well be some client's option, and is ignored if the server does not know it.
	doubtful bool
}

// clientOptions look like session variables, but only tune the mysql client, or one for Python, Ruby or Prisma.
var clientOptions = strings.Fields(`
	allow_local_infile allow_local_infile_in_path auth_plugin auth_plugin_map auto_rehash auto_reconnect binary_as_hex binary_mode binary_prefix
	bind_address character_sets_dir checkout_timeout client_flag client_flags compression_algorithms conn_attrs connect_attrs
	connect_expired_password connect_timeout connection_limit connection_timeout consume_results converter_class converter_str_fallback
	cursor_class default_auth defer_connect dns_srv force_ipv6 found_rows get_server_public_key get_warnings idle_timeout kerberos_auth_mode
	krb_service_principal load_data_local_dir local_infile local_infile_dir max_allowed_packet max_connection_lifetime
	max_idle_connection_lifetime max_overflow multi_statements named_pipe named_tuple net_buffer_length no_delay oci_config_file
	oci_config_profile plugin_dir pool_name pool_pre_ping pool_recycle pool_reset_connection pool_reset_session pool_size pool_timeout
	pool_validation_interval prefer_socket prepared_statements program_name raise_on_warnings read_timeout reaping_frequency safe_updates
	secure_auth server_public_key server_public_key_path shared_memory_base_name show_warnings socket_timeout statement_cache_size
	statement_limit use_pure use_unicode webauthn_callback write_timeout zstd_compression_level`)

const (
	inAFile   = "names a file, whose settings could change the rows; put them in the string"
	cutsRows  = "would cut results short; remove it"
	onlySet   = "can only be SET name=value, name=value, or SET NAMES"
	unlimited = "18446744073709551615"
)

// refusals are the options that change the rows and cannot be honoured.
var refusals = map[string]string{
	"readdefaultfile": inAFile, "optionfiles": inAFile, "defaultsfile": inAFile, "defaultsextrafile": inAFile, "loginpath": inAFile,
	"maxrows": cutsRows, "selectlimit": cutsRows, "sqlselectlimit": cutsRows,
	"openidtokenfile": "is not supported; sign in with a password",
}

// neutral are the values with which such an option does nothing.
var neutral = []string{"", "-1", "default", unlimited}

var (
	// variableName distinguishes a session variable from an option of some other client, which would be in camel case.
	variableName = regexp.MustCompile(`^(?:[a-z0-9]+(?:_[a-z0-9]+)+|timestamp)$`)
	// In these, a + may stand for a space.
	assignment = regexp.MustCompile(`(?i)^[\s+]*(?:(?:session|local)[\s+]+|@@(?:session\.|local\.)?)?(@?\w+)[\s+]*:?=\s*` +
		`('[^'\\]*'|"[^"\\]*"|[\w.:/+-]+)\s*(?:[,;](?:[\s+]*set[\s+]+)?|$)`)
	setStatement = regexp.MustCompile(`(?is)^\s*set[\s+]+(.*)$`)
	setNames     = regexp.MustCompile(`(?i)^names[\s+]+['"]?(\w+)['"]?(?:[\s+]+collate[\s+]+['"]?(\w+)['"]?)?\s*(?:[,;](?:[\s+]*set[\s+]+)?|$)`)
	// zoneOffset is a fixed zone as Java names it. A server knows names only if its tables of zones are loaded.
	zoneOffset = regexp.MustCompile(`(?i)^(?:(?:etc/)?(?:utc|gmt)|z|(?:utc|gmt)?([+-])(\d\d?)(?::?(\d\d))?)$`)
)

func (c *connection) wishes() (w wishes, err error) {
	zone, err := c.takeZone()
	if err != nil {
		return w, err
	}
	listed, ok := parseAssignments(c.options.Take("sessionvariables"))
	if !ok {
		return w, errors.New("its sessionVariables has to be name=value,name=value, with a value that holds a comma in quotes")
	}
	initial, err := c.takeInitialStatement()
	if err != nil {
		return w, err
	}

	stated := slices.Concat(zone, listed, initial)
	all := slices.Concat(c.options, stated)
	for _, option := range all {
		for name, why := range refusals {
			value := source.Options{option}.Get(name)
			if !slices.Contains(neutral, strings.ToLower(value)) && (name != "maxrows" || value != "0") {
				return w, fmt.Errorf("its option %s %s", option.Name, why)
			}
		}
	}
	if w.encoding, err = readEncoding(all); err != nil {
		return w, err
	}
	for i, option := range all {
		name, isStated := strings.ToLower(option.Name), i >= len(c.options)
		switch {
		case isAboutEncoding(option) || slices.Contains(clientOptions, name) || name == "sql_select_limit":
		case isStated || name == option.Name && variableName.MatchString(name):
			w.variables = append(w.variables, variable{name: name, value: option.Value})
		case variableName.MatchString(name) && !c.properties: // ODBC's options are in capitals.
			w.variables = append(w.variables, variable{name: name, value: option.Value, doubtful: true})
		}
	}
	return w, nil
}

func parseAssignments(text string) (variables source.Options, ok bool) {
	for strings.Trim(text, ",; ") != "" {
		if match := setNames.FindStringSubmatch(text); match != nil {
			variables = append(variables, source.Option{Name: "charset", Value: match[1]}, source.Option{Name: "collation", Value: match[2]})
			text = text[len(match[0]):]
			continue
		}
		match := assignment.FindStringSubmatch(text)
		if match == nil {
			return nil, false
		}
		variables, text = append(variables, source.Option{Name: match[1], Value: match[2]}), text[len(match[0]):]
	}
	return variables, true
}

// takeInitialStatement runs no SQL as it was typed, since a session has to stay one that only reads.
func (c *connection) takeInitialStatement() (variables source.Options, err error) {
	names := []string{"initcommand", "initcommandadd", "initsql", "initialsql", "initstmt"}
	for _, option := range c.options {
		statement := source.Options{option}.Get(names...)
		if statement == "" || setsIsolation.MatchString(statement) {
			continue
		}
		match := setStatement.FindStringSubmatch(statement)
		if match == nil {
			return nil, fmt.Errorf("its option %s %s", option.Name, onlySet)
		}
		assigned, ok := parseAssignments(match[1])
		if !ok {
			return nil, fmt.Errorf("its option %s %s", option.Name, onlySet)
		}
		variables = append(variables, assigned...)
	}
	c.options.Take(names...)
	return variables, nil
}

// setsIsolation needs no heed, since each read has a snapshot.
var setsIsolation = regexp.MustCompile(`(?i)^\s*set[\s+]+(?:session[\s+]+)?transaction[\w\s+,]*;?\s*$`)

// takeZone returns the time_zone that a JDBC driver would set. Other clients' zones only say how they convert values.
func (c *connection) takeZone() (source.Options, error) {
	name, zone := "connectionTimeZone", c.options.Take("connectiontimezone", "servertimezone")
	forced := takeFlag(&c.options, "forceconnectiontimezonetosession")
	isOwn := func(option source.Option) bool { return strings.EqualFold(option.Name, "timezone") } // Get would take time_zone too.
	if i := slices.IndexFunc(c.options, isOwn); i >= 0 && strings.HasPrefix(c.scheme, "jdbc:mariadb") {
		name, zone, forced = "timezone", c.options[i].Value, true
	}
	switch lower := strings.ToLower(zone); {
	case !forced || lower == "server" || lower == "disable" || lower == "disabled":
		return nil, nil
	case lower == "" || lower == "local" || lower == "auto":
		return nil, fmt.Errorf("its option %s would give the session the zone of a Java program; name the zone, as in time_zone=+01:00", name)
	}
	if match := zoneOffset.FindStringSubmatch(zone); match != nil {
		zone = fmt.Sprintf("%s%02s:%02s", cmp.Or(match[1], "+"), match[2], match[3])
	}
	return source.Options{{Name: "time_zone", Value: zone}}, nil
}
