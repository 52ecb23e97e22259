package mysql

import (
	"cmp"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/viewsync/viewsync/runner/internal/source"
)

const (
	defaultPort = 3306
	localhost   = "localhost"
)

var (
	urlScheme = regexp.MustCompile(`(?i)^(?:jdbc:)?(?:mysql2?|mariadb)(?:\+\w+)?(?::(?:loadbalance|replication|sequential|failover|aurora))?://`)
	// goAddress is how the Go driver's own strings give the host.
	goAddress = regexp.MustCompile(`(^|@)tcp[46]?\(([^()@]*)\)(/|$)`)
	// goSocket is how they give a socket. MySQL Shell's URLs have the parentheses alone.
	goSocket = regexp.MustCompile(`(^|@)(?:unix)?\((/[^()@]*)\)(/|\?|$)`)
)

// Accepts reports whether a connection string is one of MySQL's or MariaDB's.
func Accepts(connection string) bool {
	if source.HasScheme(connection) {
		return urlScheme.MatchString(connection)
	}
	if isGoForm(connection) {
		return true
	}
	// SQL Server's strings look the same, but have no port, SSL mode or socket of their own.
	options, _ := source.ParseProperties(connection)
	if driver := strings.ToLower(options.Get("driver")); driver != "" {
		return strings.Contains(driver, "mysql") || strings.Contains(driver, "mariadb")
	}
	port := options.Get("port")
	if options.Get("socket") != "" || strings.HasPrefix(options.Get("server"), "/") {
		return true
	}
	return options.Get("server", "host") != "" && port != "1433" && port != "5432" && port+options.Get("sslmode") != ""
}

func isGoForm(connection string) bool {
	return goAddress.MatchString(connection) || goSocket.MatchString(connection) && strings.Contains(connection, "unix(")
}

// connection is a connection string taken apart.
type connection struct {
	// scheme is in lower case, and empty unless the string is a URL.
	scheme                            string
	user, password, address, database string
	// socket is one that stands in the place of the address.
	socket  string
	options source.Options
	// properties says that the options came as Name=value;Name=value.
	properties bool
}

func split(text string) (c connection, err error) {
	scheme := urlScheme.FindString(text)
	if scheme == "" && !isGoForm(text) {
		c.options, err = source.ParseProperties(text)
		c.properties = true
		return c, err
	}
	c.scheme, text = strings.ToLower(scheme), text[len(scheme):]
	if at := goSocket.FindStringSubmatchIndex(text); at != nil && !goAddress.MatchString(text) {
		c.socket, text = text[at[4]:at[5]], text[:at[3]]+text[at[6]:]
	}
	parts := source.SplitURL(goAddress.ReplaceAllString(text, "$1$2$3"))
	c.user, c.password, c.options = parts.User, parts.Password, source.ParseQuery(parts.Query)
	if scheme != "" { // The Go driver's strings escape nothing.
		c.user, c.password = source.Unescape(c.user), source.Unescape(c.password)
	}
	c.address, c.database, _ = strings.Cut(parts.Address, "/")
	if c.address == "" && strings.Contains(strings.ToLower(c.database), "%2f") && c.socket == "" { // As in /tmp%2Fmysql.sock/shop.
		c.address, c.database, _ = strings.Cut(c.database, "/")
		c.address = "/" + c.address
	}
	c.address, c.database = cmp.Or(socketIn(source.Unescape(c.address)), c.address), source.Unescape(c.database)
	return c, nil
}

// socketIn returns an address that is a path, and nothing for any other.
func socketIn(address string) string {
	if strings.HasPrefix(address, "/") {
		return address
	}
	return ""
}

// endpoint is where to connect.
type endpoint struct {
	network, address string
	// host is empty for a socket that the string gives without one.
	host string
}

func (c *connection) takeEndpoint() (at endpoint, err error) {
	options := &c.options
	address, port := cmp.Or(c.address, options.Take("server", "host")), options.Take("port")
	socket := cmp.Or(c.socket, socketIn(address), options.Take("unixsocket", "socketpath", "localsocket", "junixsocketfile"))
	// As in the mysql client, this one counts only for localhost.
	if local := options.Take("socket"); !strings.EqualFold(options.Take("protocol"), "tcp") && (address == "" || strings.Split(address, ":")[0] == localhost) {
		socket = cmp.Or(socket, strings.Trim(local, "()"))
	}
	at = endpoint{network: "unix", address: socket}
	if socket != "" && (address == "" || socketIn(address) != "") {
		return at, nil
	}

	if port != "" && c.address == "" {
		address += ":" + port
	}
	var number int
	if at.host, number, err = source.SplitHost(address); err != nil || socket != "" {
		return at, err
	}
	return endpoint{network: "tcp", host: at.host, address: net.JoinHostPort(at.host, strconv.Itoa(cmp.Or(number, defaultPort)))}, nil
}
