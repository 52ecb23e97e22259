package snowflake

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	sf "github.com/snowflakedb/gosnowflake/v2"
	"github.com/stretchr/testify/require"
	"github.com/youmark/pkcs8"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/warehousetest"
	"github.com/viewsync/viewsync/test/snowflaketest"
)

func standIn(t *testing.T) Options {
	t.Helper()
	_, options := startStandIn(t)
	return options
}

func startStandIn(t *testing.T) (*snowflaketest.Server, Options) {
	t.Helper()
	server, err := snowflaketest.Start(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return server, Options{
		Spec:       api.Snowflake{SecretRef: api.SecretRef{Name: "loader"}, Database: "raw", Warehouse: `"SMALL"`, Role: "Loading"},
		WorkSchema: "work schema", Secret: server.Secret(),
	}
}

func open(t *testing.T, options Options) *warehouse.Warehouse {
	t.Helper()
	w, err := Open(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return w
}

func subject(t *testing.T, options Options, schema string) warehousetest.Subject {
	t.Helper()
	home := api.Location{Database: options.Spec.Database, WorkSchema: options.WorkSchema, Table: api.TableName{Schema: schema}}
	return warehousetest.Subject{Warehouse: open(t, options), Home: home}
}

// recorder notes where each request goes.
type recorder struct{ sync.Map }

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	first, _, _ := strings.Cut(request.URL.Path[1:], "/")
	r.Store(request.URL.Scheme+"://"+request.URL.Host+" "+first, true)
	return http.DefaultTransport.RoundTrip(request)
}

// The driver's probes do not go through this transport. The stand-in covers them: it
// refuses a login unless the driver reports its platform detection and native core as off.
func TestContractAndThatOnlyTheAccountIsContacted(t *testing.T) {
	warehousetest.Run(t, func(t *testing.T) warehousetest.Subject {
		options, requests := standIn(t), &recorder{}
		options.Transport = requests
		t.Cleanup(func() {
			var got []string
			requests.Range(func(place, _ any) bool {
				got = append(got, place.(string))
				return true
			})
			account := string(options.Secret["host"])
			want := []string{account + " session", account + " queries"}
			if strings.HasSuffix(t.Name(), "many_hashes") {
				want = append(want, account+" chunks")
			}
			require.ElementsMatch(t, want, got)
		})
		return subject(t, options, "Contract")
	})
}

func TestAccountAsPeopleCopyIt(t *testing.T) {
	for typed, want := range map[string]string{
		"MYORG-My_Account":                  "MYORG-MY_ACCOUNT myorg-my-account.snowflakecomputing.com",
		"MYORG.PROD":                        "MYORG-PROD myorg-prod.snowflakecomputing.com",
		"myorg-prod.snowflakecomputing.com": "MYORG-PROD myorg-prod.snowflakecomputing.com",
		"https://myorg-prod.snowflakecomputing.com:443/console/": "MYORG-PROD myorg-prod.snowflakecomputing.com",
		"https://app.snowflake.com/myorg/prod/#/homepage":        "MYORG-PROD myorg-prod.snowflakecomputing.com",
		"myorg-prod.privatelink":                                 "MYORG-PROD myorg-prod.privatelink.snowflakecomputing.com",
		"xy12345":                                                "XY12345 xy12345.snowflakecomputing.com",
		"xy12345.us-east-2.aws":                                  "XY12345 xy12345.us-east-2.aws.snowflakecomputing.com",
		"app.snowflake.com/eu-central-1/xy12345":                 "XY12345 xy12345.eu-central-1.snowflakecomputing.com",
		"myorg-prod.snowflakecomputing.cn":                       "MYORG-PROD myorg-prod.snowflakecomputing.cn",
	} {
		var config sf.Config
		require.NoError(t, setAccount(&config, typed))
		require.Equal(t, want, config.Account+" "+config.Host)
	}
	for _, typed := range []string{"my account", "https://app.snowflake.com", "a:b"} {
		require.Error(t, setAccount(&sf.Config{}, typed), typed)
	}
}

// with replaces the key pair by other values.
func with(options Options, values map[string]string) Options {
	options.Secret = maps.Clone(options.Secret)
	delete(options.Secret, "privateKey")
	for key, value := range values {
		options.Secret[key] = []byte(value)
	}
	return options
}

func armoured(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func TestEachWayToSignIn(t *testing.T) {
	options := standIn(t)
	plain := string(options.Secret["privateKey"])
	encrypted, err := pkcs8.MarshalPrivateKey(snowflaketest.Key(), []byte("pass phrase"), nil)
	require.NoError(t, err)
	block, _ := pem.Decode([]byte(plain))
	for name, values := range map[string]map[string]string{
		"key with CRLF":         {"private_key": strings.ReplaceAll(plain, "\n", "\r\n")},
		"key on one line":       {"privateKey": strings.ReplaceAll(plain, "\n", `\n`)},
		"key without armour":    {"privateKey": base64.StdEncoding.EncodeToString(block.Bytes)},
		"key in PKCS#1":         {"privateKey": armoured("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(snowflaketest.Key()))},
		"encrypted key":         {"privateKey": armoured("ENCRYPTED PRIVATE KEY", encrypted), "privateKeyPassphrase": "pass phrase\n"},
		"access token":          {"token": snowflaketest.Credential + "\n"},
		"OAuth token":           {"oauthToken": snowflaketest.Credential, "user": ""},
		"password, mixed cases": {"password": snowflaketest.Credential + "\n", "user": "Loader\n", "account": "acme.test"},
	} {
		t.Run(name, func(t *testing.T) { open(t, with(options, values)) })
	}

	t.Setenv("SNOWFLAKE_WIF_ALLOWED_HOST_SUFFIXES", "127.0.0.1") // The driver sends such a token only to Snowflake's own hosts.
	options = with(options, nil)
	options.Spec.WorkloadIdentity, options.IdentityTokenFile = true, filepath.Join(t.TempDir(), "token")
	token, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{
		"iss": "https://cluster.example", "sub": "system:serviceaccount:data:loader", "aud": "snowflakecomputing.com", "exp": time.Now().Add(time.Hour).Unix(),
	}).SignedString(snowflaketest.Key())
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(options.IdentityTokenFile, []byte(token), 0o600))
	open(t, options)
}

func TestBadSignInsNameTheCauseAndNoSecret(t *testing.T) {
	good := standIn(t)
	key := string(good.Secret["privateKey"])
	other, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	encrypted, err := pkcs8.MarshalPrivateKey(other, []byte("hush"), nil)
	require.NoError(t, err)
	spec := func(edit func(*api.Snowflake)) Options {
		options := good
		edit(&options.Spec)
		return options
	}
	for _, tc := range []struct {
		options Options
		reason  api.Reason
		says    string
	}{
		{Options{Spec: good.Spec}, api.ReasonSecretInvalid, `Secret "loader" cannot sign in to Snowflake: it is missing`},
		{with(good, nil), api.ReasonSecretInvalid, "0 ways to sign in"},
		{with(good, map[string]string{"token": "hush", "password": "hush"}), api.ReasonSecretInvalid, "2 ways to sign in [token, password]"},
		{with(good, map[string]string{"privateKey": "hush!"}), api.ReasonSecretInvalid, "no private key"},
		{with(good, map[string]string{"privateKey": armoured("X", encrypted)}), api.ReasonSecretInvalid, "no privateKeyPassphrase"},
		{with(good, map[string]string{"privateKey": armoured("X", encrypted), "passphrase": "hush2"}), api.ReasonSecretInvalid, "does not open"},
		{with(good, map[string]string{"token": "hush", "host": "http://example.com"}), api.ReasonSecretInvalid, "https"},
		{with(good, map[string]string{"privateKey": armoured("X", encrypted), "passphrase": "hush"}), api.ReasonDestinationLoginFailed, "RSA_PUBLIC_KEY"},
		{with(good, map[string]string{"privateKey": key, "user": "other"}), api.ReasonDestinationLoginFailed, "LOGIN_NAME"},
		{with(good, map[string]string{"password": "hush"}), api.ReasonDestinationLoginFailed, "Incorrect username or password"},
		{with(good, map[string]string{"privateKey": key, "account": "acme-typo"}), api.ReasonDestinationUnreachable, "check account"},
		{spec(func(s *api.Snowflake) { s.Role = "admin" }), api.ReasonDestinationLoginFailed, "GRANT ROLE ADMIN TO USER LOADER"},
		{spec(func(s *api.Snowflake) { s.Warehouse = "big" }), api.ReasonPermissionDenied, "GRANT USAGE ON WAREHOUSE BIG TO ROLE LOADING"},
		{spec(func(s *api.Snowflake) { s.Database = `"raw"` }), api.ReasonPermissionDenied, `GRANT USAGE ON DATABASE "raw" TO ROLE LOADING`},
	} {
		_, err := Open(t.Context(), tc.options)
		require.ErrorContains(t, err, tc.says)
		require.Equal(t, tc.reason, fault.Reason(err), tc.says)
		require.NotRegexp(t, `hush|MII|eyJ`, err.Error())
	}
}
