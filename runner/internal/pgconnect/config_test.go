package pgconnect

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
)

const base = "postgres://u:hush@db/shop?"

func newServer(connection string) (*Server, error) {
	return New(source.Credentials{Secret: "db", URL: connection}, Reasons{})
}

// summary has the attempts that a Server would make, and what it would send at sign-in beyond viewsync's own.
func summary(server *Server) string {
	config := server.config
	var parts []string
	for _, attempt := range append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}}, config.Fallbacks...) {
		security := "verified"
		switch {
		case attempt.TLSConfig == nil:
			security = "plain"
		case attempt.TLSConfig.InsecureSkipVerify:
			security = "tls"
		}
		parts = append(parts, fmt.Sprintf("%s:%d/%s", attempt.Host, attempt.Port, security))
	}
	text := fmt.Sprint(strings.Join(parts, " "), " ", config.RuntimeParams)
	return strings.NewReplacer("application_name:viewsync ", "", "client_encoding:UTF8", "", "db:5432/", "").Replace(text)
}

func TestOptionsAreHonouredOrIgnored(t *testing.T) {
	const asDefault = "tls plain map[]"
	for options, want := range map[string]string{
		"keepalives=1&keepalives_idle=30&tcp_user_timeout=9&gssencmode=disable&fallback_application_name=x&replication=false": asDefault,
		"prepareThreshold=0&defaultRowFetchSize=9&stringtype=unspecified&socketTimeout=9&reWriteBatchedInserts=true":          asDefault,
		"pgbouncer=true&connection_limit=1&pool_timeout=9&uselibpqcompat=true&sslaccept=accept_invalid_certs":                 asDefault,
		"prepared_statement_cache_size=0&pool_max_conns=4&default_query_exec_mode=exec&binary_parameters=yes":                 asDefault,

		"ssl":                              "tls map[]",
		"ssl=true":                         "tls map[]",
		"ssl=1&sslmode=disable":            "plain map[]",
		"ssl=false":                        "plain tls map[]",
		"ssl=verify-full":                  "verified map[]",
		"sslmode=verify-full&ssl=true":     "verified map[]",
		"sslmode=no-verify":                "tls map[]",
		"SSLMode=Require":                  "tls map[]",
		"requiressl=1":                     "tls map[]",
		"sslaccept=strict&sslmode=require": "verified map[]",
		"ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory":  "tls map[]",
		"ssl=true&sslfactory=org.postgresql.ssl.DefaultJavaSSLFactory": "verified map[]",

		"host=a:1&host=b:2&sslmode=disable": "a:1/plain b:2/plain map[]",
		"host=/run/postgresql":              "/run/postgresql:5432/plain map[]",
		"ApplicationName=etl":               "tls plain map[application_name:etl ]",
		"charSet=LATIN1&TimeZone=UTC+3":     "tls plain map[TimeZone:UTC+3 ]",
		"schema=My\"App":                    `tls plain map[ search_path:"My""App"]`,
		"options=-c jit=off":                "tls plain map[ options:-c jit=off]",
		"options=-c+a.b%3DUTC+3+-c+jit=off": "tls plain map[ options: -c a.b=UTC+3 -c jit=off]",
	} {
		server, err := newServer(base + options)
		require.NoError(t, err, options)
		require.Equal(t, want, summary(server), options)
	}
}

func TestKeywordsThatTheDriverLacks(t *testing.T) {
	for connection, want := range map[string]string{"host=a,db hostaddr=127.0.0.8,127.0.0.9": "db", "hostaddr=127.0.0.9": "127.0.0.9"} {
		server, err := newServer(connection + " ssl_min_protocol_version=TLSv1.3 ssl_max_protocol_version=TLSv1.3")
		require.NoError(t, err)
		addresses, err := server.config.LookupFunc(t.Context(), want)
		require.NoError(t, err)
		require.Equal(t, []string{"127.0.0.9"}, addresses)
		require.EqualValues(t, tls.VersionTLS13, server.config.TLSConfig.MinVersion)
		require.Len(t, server.config.RuntimeParams, 2)
	}
}

func TestOptionsAreRefusedByName(t *testing.T) {
	for connection, says := range map[string]string{
		base + "sslcrl=hush":                   "sslcrl",
		base + "sslidentity=hush":              "sslidentity",
		base + "sslfactory=hush":               "sslfactory",
		base + "socketFactory=hush":            "socketFactory",
		base + "oauth_client_secret=hush":      "oauth_client_secret",
		base + "gssencmode=require":            "gssencmode",
		base + "replication=database":          "replication",
		base + "targetServerType=hush":         "targetServerType",
		base + "target_session_attrs=hush":     "target_session_attrs",
		base + "connectTimeout=hush":           "connect_timeout",
		base + "ssl_min_protocol_version=hush": "ssl_min_protocol_version",
		base + "hostaddr=127.0.0.1,127.0.0.2":  "hostaddr",
		"host=db dbname= password=hush":        "dbname",
		"host=db user=u,password=hush":         "user",
		"host=db;Username=u;Password=hush":     "host",
		"host=db password=a hush":              "single quotes",
	} {
		_, err := newServer(connection)
		require.Equal(t, api.ReasonSecretInvalid, fault.Reason(err), connection)
		require.ErrorContains(t, err, says)
		require.NotContains(t, err.Error(), "hush")
	}
}

func TestSettingsThatChooseRowsMoveIntoTheTransaction(t *testing.T) {
	server, err := newServer(`host=db app.tenant=o\'x options='-c jit=off --search-path=a,\\ b -c app.tenant=0'`)
	require.NoError(t, err)
	require.Equal(t, `SELECT pg_catalog.set_config(E'app.tenant', E'o''x', true), pg_catalog.set_config(E'search_path', E'a, b', true)`, server.SetPerTransaction())
	require.Equal(t, "tls plain map[ options:-c jit=off]", summary(server))
}

// FuzzKeywords holds the form host=db to the driver's own parser.
func FuzzKeywords(f *testing.F) {
	for _, seed := range []string{`p`, `'a b' user = u`, `a\ b\`, `'it\'s'dbname=d`, `'open`, ``, "\va\vuser=\xff", `a'b user=''`, `%41+&=`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		connection := "host=db password=" + rest
		options, err := parseKeywords(connection)
		want, driverErr := pgconn.ParseConfigWithOptions(connection, pgconn.ParseConfigOptions{ConnStringAllowedKeys: []string{"host", "password", "user", "dbname"}})
		if driverErr != nil {
			return
		}
		require.NoError(t, err)
		server, err := newServer(connection)
		if err != nil {
			require.ErrorContains(t, err, "runs into the next", options)
			return
		}
		require.Equal(t, []string{want.User, want.Password}, []string{server.User(), server.config.Password})
	})
}

// FuzzURL wants a reason for every refusal, and no password in it.
func FuzzURL(f *testing.F) {
	for _, seed := range []string{"db/shop?ssl", "[::1]:5,b/d?a=b=c&&=", "db:x/?%zz=%00", "?hostaddr=,", "db?options=--=\\", "/?host=a:1&host=["} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		const password = "Zq7Kv2Xw9"
		server, err := newServer("postgres://u:" + password + "@" + rest)
		if err != nil {
			require.Equal(t, api.ReasonSecretInvalid, fault.Reason(err))
			require.True(t, strings.Contains(rest, password) || !strings.Contains(err.Error(), password), err)
			return
		}
		require.NotContains(t, server.SetPerTransaction(), "\x00")
	})
}
