package source

import (
	"errors"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const hostAndPort = `(?:\[[^\]]*\]|[^:/?@,]*)(?::\d*)?`

// beforeOptions matches the shortest login, hosts and database that options follow. An @ after that ends no password.
var beforeOptions = regexp.MustCompile(`(?s)^((?:.*?@)??` + hostAndPort + `(?:,` + hostAndPort + `)*(?:/[^?@]*)?)\?\w[\w +%.-]*=`)

var anyScheme = regexp.MustCompile(`^[\w+:-]+://`)

// HasScheme reports whether a connection string is a URL, whatever else the rest of it may look like.
func HasScheme(connection string) bool { return anyScheme.MatchString(connection) }

// URL is what follows a connection string's scheme, with nothing unescaped.
type URL struct {
	User, Password string
	// Address is the host, the port and the path.
	Address string
	Query   string
}

// SplitURL takes a password that was pasted as it is. A strict parser would
// take the part of it after an @ or a / for the host, and errors would show it.
func SplitURL(afterScheme string) URL {
	parts := URL{Address: afterScheme}
	if match := beforeOptions.FindStringSubmatch(afterScheme); match != nil {
		parts.Address, parts.Query = match[1], afterScheme[len(match[1])+1:]
	}
	if at := strings.LastIndexByte(parts.Address, '@'); at >= 0 {
		parts.User, parts.Password, _ = strings.Cut(parts.Address[:at], ":")
		parts.Address = parts.Address[at+1:]
	}
	parts.Address = strings.TrimSuffix(parts.Address, "?")
	return parts
}

// Unescape undoes a URL's % escapes. Text with a % that starts none was not escaped, and stays as it is.
func Unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

var hostName = regexp.MustCompile(`^(?:\[([\w:.%]+)\]|([\w.-]+))(?:\s*[:,]\s*(\d+))?$`)

// SplitHost reads host, host:port or host,port. The port is 0 if none is given.
// Errors do not quote the text, in which a mistyped password may have ended up.
func SplitHost(text string) (host string, port int, err error) {
	text = strings.TrimSpace(text)
	if net.ParseIP(text) != nil {
		return text, 0, nil
	}
	match := hostName.FindStringSubmatch(text)
	switch {
	case text == "":
		return "", 0, errors.New("it names no host")
	case match == nil:
		return "", 0, errors.New("it has to name one host, with a number for its port")
	case match[3] != "":
		if port, err = strconv.Atoi(match[3]); err != nil || port < 1 || port > 65535 {
			return "", 0, errors.New("its port is not from 1 to 65535")
		}
	}
	return match[1] + match[2], port, nil
}
