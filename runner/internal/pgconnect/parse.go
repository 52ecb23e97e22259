package pgconnect

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/viewsync/viewsync/runner/internal/source"
)

var (
	urlScheme   = regexp.MustCompile(`(?i)^(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://`)
	keywordForm = regexp.MustCompile(`(?:^|\s)(?:host|hostaddr|dbname|service)\s*=`)
	// keyword matches name=value, or name='value'.
	keyword = regexp.MustCompile(`(?s)^([^\s\v=]+)[\s\v]*=[\s\v]*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s\v\\']|\\.?)(?:[^\s\v\\]|\\.?)*)|$)[\s\v]*`)
	escaped = regexp.MustCompile(`(?s)\\(.?)`)
)

// Example is the usual form of a connection string.
const Example = "postgres://user:password@host:5432/database"

// Accepts reports whether a connection string is one of PostgreSQL's.
func Accepts(connection string) bool {
	return urlScheme.MatchString(connection) || !source.HasScheme(connection) && keywordForm.MatchString(connection)
}

// split takes either form of a connection string apart, into a URL without options and the options.
func split(connection string) (bare string, options source.Options, err error) {
	scheme := urlScheme.FindString(connection)
	if scheme == "" {
		options, err = parseKeywords(connection)
		return "postgres:///", options, err
	}
	parts := source.SplitURL(connection[len(scheme):])
	address, valueless, _ := strings.Cut(parts.Address, "?") // As in JDBC's ?ssl.
	if parts.User+parts.Password != "" {                     // A password may have been pasted as it is.
		address = url.UserPassword(source.Unescape(parts.User), source.Unescape(parts.Password)).String() + "@" + address
	}
	return "postgres://" + address, source.ParseQuery(valueless + "&" + parts.Query), nil
}

// parseKeywords reads the form host=db dbname=shop, as libpq does.
func parseKeywords(text string) (options source.Options, err error) {
	for text != "" {
		match := keyword.FindStringSubmatch(text)
		if match == nil {
			return nil, errors.New("a part of it is not name=value; put a value that holds a space in single quotes")
		}
		options, text = append(options, source.Option{Name: match[1], Value: unescape(match[2] + match[3])}), text[len(match[0]):]
	}
	return options, nil
}

func unescape(text string) string { return escaped.ReplaceAllString(text, "$1") }

// joinURL is the reverse of split, for the driver. Its parser takes no + for a space.
func joinURL(bare string, keywords map[string]string) string {
	query := url.Values{}
	for name, value := range keywords {
		query.Set(name, value)
	}
	return bare + "?" + strings.ReplaceAll(query.Encode(), "+", "%20")
}
