package mysql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/source"
)

// summarize reads "address name=value ...", with a ? after a doubtful variable.
func summarize(connection string) (string, error) {
	server, asked, err := parse(source.Credentials{URL: connection})
	parts := []string{server.Address}
	for _, each := range asked.variables {
		parts = append(parts, each.name+"="+each.value+map[bool]string{true: "?"}[each.doubtful])
	}
	if asked.collation != "" {
		parts = append(parts, "collation:"+asked.collation)
	}
	if asked.byteOption != "" {
		parts = append(parts, "bytes:"+asked.byteOption)
	}
	return strings.Join(parts, " "), err
}

var understood = map[string]string{
	"u@unix(/run/my.sock)/d":                                     "/run/my.sock",
	"u:p@ss@unix(/cloudsql/a:b:c)/d?parseTime=true":              "/cloudsql/a:b:c",
	"mysql://u@(/run/my.sock)/d":                                 "/run/my.sock",
	"mysql://u@%2Frun%2Fmy.sock/d":                               "/run/my.sock",
	"mysql://u@/run%2Fmy.sock/d":                                 "/run/my.sock",
	"mysql+pymysql://u@/d?unix_socket=/run/my.sock":              "/run/my.sock",
	"mysql://u@h/d?socketPath=/run/my.sock":                      "/run/my.sock",
	"mysql://u@localhost/d?socket=(/run/my.sock)":                "/run/my.sock",
	"jdbc:mariadb://localhost/d?user=u&localSocket=/run/my.sock": "/run/my.sock",
	"Server=/run/my.sock;Protocol=Unix;Uid=u":                    "/run/my.sock",
	"Driver=MySQL;SOCKET=/run/my.sock;USER=u;NO_PROMPT=1":        "/run/my.sock",
	"mysql://u@h/d?socket=/run/my.sock":                          "h:3306",
	"mysql://u@localhost/d?socket=/run/my.sock&protocol=TCP":     "localhost:3306",
	"mysql://u@/d?host=h&port=7":                                 "h:7",
	"jdbc:mariadb:sequential://h/d?user=u":                       "h:3306",

	"mysql://u@h?auth_plugin=x&connection_limit=5&pool_timeout=2&use_pure=True&connect-timeout=3&tinyInt1isBit=false&timezone=Z": "h:3306",
	"mysql://u@h?ssl_disabled=True&maxRows=0&sql_select_limit=DEFAULT":                                                           "h:3306",
	`mysql://u@h?ssl={"rejectUnauthorized":true}&sslaccept=strict&ssl_verify_identity=true`:                                      "h:3306",

	"mysql://u@h?sessionVariables=sql_mode='A,B';@tenant=7,@@session.autocommit=0":     "h:3306 sql_mode='A,B' @tenant=7 autocommit=0",
	"mysql://u@h?init_command=SET+time_zone%3D'%2B02:00',+lc_time_names%3Dde_DE":       "h:3306 time_zone='+02:00' lc_time_names=de_DE",
	"mysql://u@h?init-command=SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED":  "h:3306",
	"mysql://u@h?initSql=SET NAMES utf8mb4 COLLATE utf8mb4_bin; SET @a = 1;":           "h:3306 @a=1 collation:utf8mb4_bin",
	"u@tcp(h)/d?TIME_ZONE=SYSTEM&timestamp=5":                                          "h:3306 time_zone=SYSTEM? timestamp=5",
	"jdbc:mysql://h?user=u&serverTimezone=UTC":                                         "h:3306",
	"jdbc:mysql://h?user=u&serverTimezone=GMT+8&forceConnectionTimeZoneToSession=true": "h:3306 time_zone=+08:00",
	"jdbc:mariadb://h?user=u&timezone=UTC":                                             "h:3306 time_zone=+00:00",
	"jdbc:mariadb://h?user=u&timezone=Asia/Tokyo":                                      "h:3306 time_zone=Asia/Tokyo",

	"u@tcp(h)/d?charset=utf8mb4,utf8&collation=utf8_unicode_ci":                "h:3306 collation:utf8mb4_unicode_ci",
	"mysql://u@h?charset=UTF8MB4_BIN":                                          "h:3306 collation:utf8mb4_bin",
	"mysql://u@h?collation_connection='utf8mb4_bin'":                           "h:3306 collation:utf8mb4_bin",
	"jdbc:mysql://h?user=u&characterEncoding=GBK&characterSetResults=null":     "h:3306",
	"mysql://u@h?default-character-set=latin1":                                 "h:3306 bytes:default-character-set",
	"mysql://u@h?sessionVariables=character_set_results=NULL&wait_timeout=600": "h:3306 wait_timeout=600 bytes:character_set_results",
}

// refused has the option that each error has to name.
var refused = map[string]string{
	"mysql://u@h?init_command=CALL hush()":                        "init_command",
	"mysql://u@h?initSql=SET GLOBAL hush=1":                       "initSql",
	"mysql://u@h?init-command=SET @a=1; DROP TABLE hush":          "init-command",
	"mysql://u@h?sessionVariables=hush":                           "sessionVariables",
	"mysql://u@h?sessionVariables=sql_select_limit=5":             "sql_select_limit",
	"mysql://u@h?maxRows=5":                                       "maxRows",
	"mysql://u@h?read_default_file=/hush":                         "read_default_file",
	"mysql://u@h?collation=hush_german1_ci":                       "collation",
	"mysql://u@h?ssl_ca=/hush":                                    "ssl_ca",
	"jdbc:mysql://h?user=u&forceConnectionTimeZoneToSession=true": "connectionTimeZone",
	"jdbc:mariadb://h?user=u&timezone=auto":                       "timezone",
}

func TestOptionsOfOtherClients(t *testing.T) {
	for connection, want := range understood {
		require.True(t, Accepts(connection), connection)
		got, err := summarize(connection)
		require.NoError(t, err, connection)
		require.Equal(t, want, got, connection)
	}
	for connection, option := range refused {
		_, err := summarize(connection)
		require.ErrorContains(t, err, option, connection)
		require.NotContains(t, err.Error(), "hush")
	}
}

// FuzzConnectionString holds that no string panics, and that a password which is escaped never changes what the rest means.
func FuzzConnectionString(f *testing.F) {
	for _, seeds := range []map[string]string{understood, refused} {
		for connection := range seeds {
			f.Add(connection)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		Accepts(text)
		if server, _, err := parse(source.Credentials{URL: text}); err == nil {
			require.NotEmpty(t, server.Host)
			require.NotEmpty(t, server.Address)
		}

		var escaped strings.Builder
		for _, b := range []byte(text) {
			fmt.Fprintf(&escaped, "%%%02x", b)
		}
		c, err := split("mysql://u:" + escaped.String() + "@h:7/d?a_b=1")
		require.NoError(t, err)
		require.Equal(t, connection{scheme: "mysql://", user: "u", password: text, address: "h:7", database: "d", options: source.Options{{Name: "a_b", Value: "1"}}}, c)
	})
}

func TestMislabelledText(t *testing.T) {
	for text, want := range map[string]bool{"ZoÃ« â‚¬": true, "Ã\u0081": true, "Zoë €": false, "plain": false, "": false, "Ã« 日": false} {
		require.Equal(t, want, isMislabelled([]byte(text)), text)
	}
}
