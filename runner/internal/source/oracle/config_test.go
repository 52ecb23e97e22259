package oracle

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"

	"github.com/sijms/go-ora/v2/configurations"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

const password = "p@ss/w:rd#?% x;+"

func TestConnectionStrings(t *testing.T) {
	fill := strings.NewReplacer("RAW", password, "ESCAPED", "p%40ss%2Fw%3Ard%23%3F%25%20x%3B%2B", "DESCRIPTOR",
		"(DESCRIPTION = (ADDRESS=(PROTOCOL=tcps)(HOST=db.test)(PORT=2484))\n (CONNECT_DATA=(SERVICE_NAME=shop.corp)))").Replace
	for url, want := range map[string]string{
		"oracle://u:ESCAPED@db.test:1522/shop":                                 "db.test:1522 service=shop sid= plain",
		"oracle://u:RAW@db.test/shop?SSL=1&TIMEOUT=5":                          "db.test:1521 service=shop sid= verified",
		"oracle://u:RAW@db.test:1521?SID=ORCL&SSL=true&SSL VERIFY=false":       "db.test:1521 service= sid=ORCL unverified",
		"oracle+oracledb://u:ESCAPED@db.test:1521/?service_name=shop":          "db.test:1521 service=shop sid= plain",
		"oracle+cx_oracle://u:ESCAPED@db.test/ORCL":                            "db.test:1521 service= sid=ORCL plain",
		"jdbc:oracle:thin:u/RAW@//db.test:1522/shop":                           "db.test:1522 service=shop sid= plain",
		`jdbc:oracle:thin:u/"RAW"@db.test:1521:ORCL`:                           "db.test:1521 service= sid=ORCL plain",
		"jdbc:oracle:thin:@tcps://db.test:2484/shop?user=u&password=ESCAPED":   "db.test:2484 service=shop sid= verified",
		"jdbc:oracle:thin:u/RAW@DESCRIPTOR":                                    "db.test:2484 service=shop.corp sid= verified",
		"u/RAW@db.test/shop:dedicated/one":                                     "db.test:1521 service=shop sid= plain",
		"u/RAW@[::1]:1522/shop":                                                "[::1]:1522 service=shop sid= plain",
		`Data Source=db.test:1522/shop;User Id=u;Password="RAW";Pooling=false`: "db.test:1522 service=shop sid= plain",
		`User Id=u;Password="RAW";Data Source=DESCRIPTOR`:                      "db.test:2484 service=shop.corp sid= verified",
	} {
		require.True(t, Accepts(fill(url)), url)
		s, err := parse(source.Credentials{URL: fill(url)})
		require.NoError(t, err, url)
		security := "plain"
		if s.parsed.SSL {
			security = map[bool]string{true: "unverified", false: "verified"}[s.tls.InsecureSkipVerify]
		}
		require.Equal(t, want, fmt.Sprintf("%s service=%s sid=%s %s", s.server("").Address, s.parsed.ServiceName, s.parsed.SID, security), url)
		require.Equal(t, []any{"u", password}, []any{s.parsed.UserID, s.parsed.Password}, url)
		require.Zero(t, s.parsed.Timeout, "it would end a slow read")
	}

	for _, url := range []string{"db.test:1521/shop", "//db.test/shop", "jdbc:oracle:thin:@db.test:1521/shop", fill("DESCRIPTOR"), "oracle://x:y@db.test/shop"} {
		require.True(t, Accepts(url), url)
		s, err := parse(source.Credentials{URL: url, Username: "u", Password: password})
		require.NoError(t, err, url)
		require.Equal(t, []any{"u", password, "db.test"}, []any{s.parsed.UserID, s.parsed.Password, s.server("").Host}, url)
	}
}

func TestBadConnectionStrings(t *testing.T) {
	for url, says := range map[string]string{
		"oracle://u:hush@db.test":                       "no service",
		"oracle://u:hush@db.test:99999/s":               "port",
		"oracle://u:hush!/s":                            "host:port/service",
		"oracle://db.test/s":                            "lacks a user",
		"jdbc:oracle:thin:u/hush@SHOP":                  "tnsnames.ora",
		"oracle://u:hush@db.test/s?SSL=perhaps":         "ssl",
		"oracle://u:hush@db.test/s?WALLET=/w":           "ca.crt",
		"oracle://u:hush@db.test/s?PREFETCH_ROWS=70000": "65535",
		"oracle://u:hush@db.test/s?ENCRYPTION=hush":     "driver refuses",
		"u/hush@(DESCRIPTION=(CONNECT_DATA=(SID=x)))":   "driver refuses",
	} {
		_, err := New(source.Credentials{Secret: "db", URL: url})
		sourcetest.RequireFault(t, err, api.ReasonSecretInvalid, says)
		require.NotContains(t, err.Error(), "hush")
	}
}

// TestOptionsOfOtherClients has, for each, those that only tune it.
func TestOptionsOfOtherClients(t *testing.T) {
	const plain = "Data Source=db.test/shop;User Id=u;Password=p;"
	want, err := parse(source.Credentials{URL: plain})
	require.NoError(t, err)
	for client, options := range map[string]string{
		"ODP.NET": "Pooling=false;Min Pool Size=1;Connection Timeout=15;Statement Cache Size=20;Enlist=false;HA Events=true;DBA Privilege=NORMAL",
		"JDBC":    "defaultRowPrefetch=10;oracle.jdbc.ReadTimeout=5;oracle.net.CONNECT_TIMEOUT=3;oracle.jdbc.timezoneAsRegion=false;v$session.program=x",
		"ODBC":    "Driver={Oracle in OraClient19};FBS=60000;QTO=F;NUM=NLS",
		"Python":  "encoding=UTF-8;nencoding=UTF-8;arraysize=100;expire_time=2;retry_count=3;sdu=8192;mode=0;charset=utf8",
		"Node":    "poolMax=4;stmtCacheSize=30;transportConnectTimeout=20",
		"Go":      "TIMEOUT=5;TRACE FILE=t.log;SERVER=other.test:1521;ENABLE_OOB=true;SERVER LOCATION=Europe/Berlin;timezone=local;sysdba=0",
	} {
		got, err := parse(source.Credentials{URL: plain + options})
		require.NoError(t, err, client)
		require.Equal(t, want, got, client)
	}
}

func TestOptionsThatAreHonoured(t *testing.T) {
	config := func(url string) *configurations.ConnectionConfig {
		s, err := parse(source.Credentials{URL: url})
		require.NoError(t, err, url)
		return s.parsed
	}
	for _, url := range []string{"u[owner]/p@db.test/s", "oracle://u:p@db.test/s?PROXY CLIENT NAME=owner", "u/p@db.test/s?oracle.jdbc.proxyClientName=owner"} {
		require.Equal(t, []string{"u", "owner"}, []string{config(url).UserID, config(url).ProxyClientName}, url)
	}
	for _, option := range []string{"DBA PRIVILEGE=sysdba", "internal_logon=SYSDBA", "mode=2", "sysdba=1"} {
		require.Equal(t, configurations.SYSDBA, config("oracle://u:p@db.test/s?"+option).DBAPrivilege, option)
	}
	const required = 3
	native := config("jdbc:oracle:thin:u/p@//db.test/s?oracle.net.encryption_client=REQUIRED&oracle.net.crypto_checksum_client=REQUIRED")
	require.Equal(t, []int{required, required}, []int{native.EncServiceLevel, native.IntServiceLevel})
}

func TestOptionsThatAreRefusedByName(t *testing.T) {
	for _, option := range []string{
		"CLIENT CHARSET", "NLS_CALENDAR", "NLS_COMP", "onInit", "alterSession", "appcontext", "shardingKey", "Proxy User Id", "wallet_location", "legacyTLS",
	} {
		_, err := New(source.Credentials{Secret: "db", URL: "oracle://u:p@db.test/s?" + option + "=hush"})
		sourcetest.RequireFault(t, err, api.ReasonSecretInvalid, option)
		require.NotContains(t, err.Error(), "hush")
	}
}

func FuzzConnectionString(f *testing.F) {
	sourcetest.FuzzConnectionStrings(f, Accepts, New,
		"oracle://u:p@db.test:1522/shop?SSL=true&legacyTLS=1&NLS_LANG=A_B.C&edition=e&PREFETCH_ROWS=9",
		`jdbc:oracle:thin:u[c]/"p"@tcps://[::1]:2484/shop:dedicated/one?timezone=UTC`,
		"u/p@(DESCRIPTION=(ADDRESS=(PROTOCOL=tcps)(HOST=db.test)(PORT=2484))(CONNECT_DATA=(SID=x)))",
		"Data Source=db.test:1521:ORCL;User Id=u;Password='p'",
	)
}

func TestServerWithOldTLS(t *testing.T) {
	pair, ca := sourcetest.Certificate(t, "127.0.0.1")
	_, stranger := sourcetest.Certificate(t, "stranger.test")
	for _, version := range []uint16{tls.VersionTLS10, tls.VersionTLS12} {
		server := &mock{refusesLogin: true, tls: &tls.Config{
			Certificates: []tls.Certificate{pair}, MinVersion: version, MaxVersion: version, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_256_CBC_SHA},
		}}
		url := "oracle://u:p@" + server.start(t) + "/shop"
		signIn := func(url string, ca []byte) error {
			opened, err := New(source.Credentials{Secret: "db", URL: url, CA: ca})
			require.NoError(t, err)
			return opened.Connect(t.Context())
		}
		sourcetest.RequireFault(t, signIn(url, ca), api.ReasonSourceUnreachable, "legacyTLS=true")
		sourcetest.RequireFault(t, signIn(url+"?legacyTLS=true", ca), api.ReasonSourceLoginFailed, "ORA-01017") // That has come through TLS.
		sourcetest.RequireFault(t, signIn(url+"?legacyTLS=true", stranger), api.ReasonSourceUnreachable, "ca.crt")
	}
}

func TestRealDriverWithNoServer(t *testing.T) {
	sourcetest.RunUnreachable(t, New, "oracle://u:hush@%s/shop")
}

func TestRealDriverChecksCertificates(t *testing.T) {
	sourcetest.RunHandshake(t, New, "u/hush@tcps://%s/shop")
}
