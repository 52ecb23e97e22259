package oracle

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sijms/go-ora/v2/configurations"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

var refusals = []source.Refusal{
	{
		Names: []string{"charset", "clientcharset"}, Harmless: []string{"utf8", "al32utf8", "utf8mb4"},
		Why: "text is decoded by the database's own character set; remove it",
	},
	{Names: []string{"nlscalendar"}, Harmless: []string{"gregorian"}, Why: "dates are read in the Gregorian calendar; remove it"},
	{Names: []string{"nlscomp"}, Harmless: []string{"binary"}, Why: "names in the catalog have to compare exactly; use NLSSORT in the view"},
	{
		Names: []string{"altersession", "oninit", "sessioncallback", "plsqlsessioncallback", "appcontext"},
		Why:   "no statement or context is taken from a string; give NLS_ options or TIME_ZONE by themselves, or use a logon trigger",
	},
	{
		Names: []string{"shardingkey", "supershardingkey", "oraclejdbcshardingkey", "oraclejdbcsupershardingkey"},
		Why:   "the driver cannot choose a shard; name the shard's own service",
	},
	{Names: []string{"proxyuserid", "proxypassword", "proxyuser"}, Why: "clients disagree on who signs in; write the user as proxy[client]"},
}

// takeDriverOptions adds to the driver's query. Its timeouts would end any slow read.
func takeDriverOptions(options *source.Options, query url.Values) error {
	query.Set("PROGRAM", "viewsync")
	rows, err := strconv.ParseUint(cmp.Or(options.Take("prefetchrows"), strconv.Itoa(fewestFetchRows)), 10, 16)
	if err != nil || rows == 0 {
		return errors.New("its PREFETCH_ROWS is not from 1 to 65535")
	}
	query.Set("PREFETCH_ROWS", strconv.FormatUint(rows, 10))
	for name, spellings := range map[string][]string{
		"LOB FETCH":         {"lobfetch"},
		"ENCRYPTION":        {"encryption", "oraclenetencryptionclient"},
		"DATA INTEGRITY":    {"dataintegrity", "oraclenetcryptochecksumclient"},
		"PROXY CLIENT NAME": {"proxyclientname", "oraclejdbcproxyclientname"},
	} {
		if value := options.Take(spellings...); value != "" {
			query.Set(name, value)
		}
	}
	const numberOfSysDBA = "2" // So the Python and Node clients have it.
	role := options.Take("dbaprivilege", "internallogon", "mode", "privilege")
	if role == numberOfSysDBA || source.Switch[options.Take("sysdba")] {
		role = "SYSDBA"
	}
	if configurations.DBAPrivilegeFromString(role) != configurations.NONE {
		query.Set("DBA PRIVILEGE", role)
	}
	return nil
}

// sessionOptions are those that change what a view gives, or which one a name means.
type sessionOptions struct{ settings []sqldb.Setting }

func (o sessionOptions) has(parameter string) bool {
	return slices.ContainsFunc(o.settings, func(setting sqldb.Setting) bool { return setting.Option == parameter })
}

func (o *sessionOptions) set(parameter, value string) {
	o.settings = append(o.settings, sqldb.Setting{Option: parameter, Statement: fmt.Sprintf("ALTER SESSION SET %s = %s", parameter, value)})
}

const (
	territory = "NLS_TERRITORY"
	timeZone  = "TIME_ZONE"
)

var (
	// derivedParameters get their defaults from the language and the territory, so they are set after those.
	derivedParameters = []string{
		"NLS_DATE_LANGUAGE", "NLS_SORT", "NLS_DATE_FORMAT", "NLS_TIMESTAMP_FORMAT", "NLS_TIMESTAMP_TZ_FORMAT",
		"NLS_NUMERIC_CHARACTERS", "NLS_CURRENCY", "NLS_DUAL_CURRENCY", "NLS_ISO_CURRENCY",
	}
	// nlsLang is LANGUAGE_TERRITORY.CHARSET, of which each part may be left out.
	nlsLang   = regexp.MustCompile(`^([^_.]*)(?:_([^.]*))?`)
	plainName = regexp.MustCompile(`^[A-Za-z][\w$#]*$`)
	// A URL may have + for a space.
	asLiteral = strings.NewReplacer("'", "''", "+", " ")
)

func takeSessionOptions(options *source.Options) (session sessionOptions, err error) {
	setText := func(parameter, value string) {
		if value != "" {
			session.set(parameter, "'"+asLiteral.Replace(value)+"'")
		}
	}
	locale := nlsLang.FindStringSubmatch(options.Take("nlslang"))
	setText("NLS_LANGUAGE", cmp.Or(options.Take("language", "nlslanguage"), locale[1]))
	setText(territory, cmp.Or(options.Take("territory", "nlsterritory"), locale[2]))
	for _, parameter := range derivedParameters {
		setText(parameter, options.Take(strings.ToLower(strings.ReplaceAll(parameter, "_", ""))))
	}
	// To other clients local is their own zone, which here would differ from a laptop to a pod.
	if zone := options.Take("timezone", "sessiontimezone", "oraclejdbcsessiontimezone"); zone != "" && !strings.EqualFold(zone, "local") {
		session.set(timeZone, "'"+strings.ReplaceAll(zone, "'", "''")+"'")
	}

	for _, each := range [][2]string{
		{"EDITION", options.Take("edition", "applicationedition", "oraclejdbceditionname")},
		{"CURRENT_SCHEMA", options.Take("currentschema", "schema")},
	} {
		parameter, name := each[0], each[1]
		if plainName.MatchString(name) {
			name = strings.ToUpper(name)
		}
		if name = strings.Trim(name, `"`); strings.Contains(name, `"`) {
			return session, fmt.Errorf("its option %s is no name", parameter)
		}
		if name != "" {
			session.set(parameter, names.Quote(name))
		}
	}
	return session, nil
}
