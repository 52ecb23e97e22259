package sqlserver

import (
	"errors"
	"regexp"
	"strings"

	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

var (
	on  = []string{"true", "yes", "on", "1"}
	off = []string{"false", "no", "off", "0", "disabled"}
)

var refusals = []source.Refusal{
	{
		Names: []string{
			"ansinpw", "quotedid", "quotedidentifier", "concatnullyieldsnull",
			"enableansinull", "enableansiwarnings", "enableconcatnullyieldsnull", "enablequotedidentifier",
		},
		Harmless: on, Why: "a session always has the ANSI settings that indexed views need; remove it",
	},
	{
		Names: []string{"columnencryption", "columnencryptionsetting"}, Harmless: off,
		Why: "Always Encrypted columns cannot be decrypted; remove it, and exclude them",
	},
	{Names: []string{"userinstance"}, Harmless: off, Why: "that would be another server; name the instance itself"},
	{Names: []string{"accesstoken"}, Why: "a token would expire between runs; use a service principal or workload identity"},
}

// sessionOptions are those that change what a view gives, or which one a name means.
type sessionOptions struct {
	settings []sqldb.Setting
	// schema, if set, is where a name without one is looked for.
	schema string
}

var (
	dateOrder = regexp.MustCompile(`^(?:dmy|dym|mdy|myd|ydm|ymd)$`)
	weekday   = regexp.MustCompile(`^[1-7]$`)
)

func takeSessionOptions(options *source.Options) (session sessionOptions, err error) {
	session.schema = options.Take("schema", "currentschema")
	set := func(option, statement string) {
		session.settings = append(session.settings, sqldb.Setting{Option: option, Statement: statement})
	}
	// The language comes first, since it sets the other two.
	if language := options.Take("language", "currentlanguage"); language != "" {
		set("language", "SET LANGUAGE "+literal(language))
	}
	if order := strings.ToLower(options.Take("dateformat")); dateOrder.MatchString(order) {
		set("dateFormat", "SET DATEFORMAT "+order)
	} else if order != "" {
		return session, errors.New("its option dateFormat is no order of d, m and y")
	}
	if day := options.Take("datefirst"); weekday.MatchString(day) {
		set("dateFirst", "SET DATEFIRST "+day)
	} else if day != "" {
		return session, errors.New("its option dateFirst is not from 1 to 7")
	}
	return session, nil
}
