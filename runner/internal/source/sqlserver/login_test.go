package sqlserver

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

func newMock(t *testing.T, certifiedName string) (server *mock, ca []byte) {
	pair, ca := sourcetest.Certificate(t, certifiedName)
	return &mock{tls: &tls.Config{Certificates: []tls.Certificate{pair}}}, ca
}

func signIn(t *testing.T, ca []byte, url string, args ...any) error {
	opened, err := New(source.Credentials{Secret: "db", URL: fmt.Sprintf(url, args...), CA: ca})
	if err != nil {
		return err
	}
	defer opened.Close()
	return opened.Connect(t.Context())
}

func TestPacketSize(t *testing.T) {
	server, _ := newMock(t, "127.0.0.1")
	address := server.start(t)
	for option, want := range map[string]uint32{"": 16383, "&packet size=8000": 8000, "&packetSize=32767": 16383} {
		require.NoError(t, signIn(t, nil, "sqlserver://u:p@%s?database=d%s", address, option))
		require.Equal(t, want, binary.LittleEndian.Uint32((<-server.logins)[8:]), option)
	}
}

func TestErrorsOfALogin(t *testing.T) {
	for _, tc := range []struct {
		errors []uint32
		reason api.Reason
		says   string
	}{
		{[]uint32{40613}, api.ReasonSourceUnreachable, "paused serverless database"},
		{[]uint32{40613, 18456}, api.ReasonSourceUnreachable, "paused serverless database"},
		{[]uint32{4221, 18456}, api.ReasonSourceUnreachable, "once the database is available"},
		{[]uint32{4060, 18456}, api.ReasonSourceLoginFailed, "database's name"},
		{[]uint32{18456}, api.ReasonSourceLoginFailed, "user and password"},
	} {
		server, _ := newMock(t, "127.0.0.1")
		server.errors = tc.errors
		sourcetest.RequireFault(t, signIn(t, nil, "sqlserver://u:p@%s", server.start(t)), tc.reason, tc.says)
	}
}

func TestServerThatSignsWithSHA1(t *testing.T) {
	t.Setenv("GODEBUG", "")
	server, _ := newMock(t, "127.0.0.1")
	server.tls.Certificates[0].SupportedSignatureAlgorithms = []tls.SignatureScheme{tls.PKCS1WithSHA1}
	server.tls.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if !slices.Contains(hello.SignatureSchemes, tls.PKCS1WithSHA1) {
			return nil, errors.New("no signature in common")
		}
		return nil, nil
	}
	address := server.start(t)
	sourcetest.RequireFault(t, signIn(t, nil, "sqlserver://u:p@%s", address), api.ReasonSourceUnreachable, `legacyTLS=true to the connection string in Secret "db"`)
	require.NoError(t, signIn(t, nil, "sqlserver://u:p@%s?legacyTLS=true", address))
}

func TestWildcardAfterARedirect(t *testing.T) {
	const url = "jdbc:sqlserver://%s;user=u;password=p;encrypt=true;trustServerCertificate=false;hostNameInCertificate=*.zone.test"
	through := func(gatewayName, workerName string, trustsWorker bool) error {
		gateway, ca := newMock(t, gatewayName)
		worker, workerCA := newMock(t, workerName)
		if trustsWorker {
			ca = append(ca, workerCA...)
		}
		gateway.redirect = worker.start(t).Port
		err := signIn(t, ca, url, gateway.start(t))
		require.Equal(t, err == nil, len(worker.logins) == 1)
		return err
	}
	require.NoError(t, through("*.zone.test", "localhost", true))
	require.NoError(t, through("*.zone.test", "*.zone.test", true))
	sourcetest.RequireFault(t, through("*.zone.test", "*.other.test", true), api.ReasonSourceUnreachable, "x509", "localhost")
	sourcetest.RequireFault(t, through("*.other.test", "localhost", true), api.ReasonSourceUnreachable, "x509")
	sourcetest.RequireFault(t, through("*.zone.test", "localhost", false), api.ReasonSourceUnreachable, "unknown authority")
}

// startEntra stands in for the token endpoint, and passes on each request's form with its path.
func startEntra(t *testing.T, status int, answer string) chan url.Values {
	requests := make(chan url.Values, 16)
	entra := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm() // A bad one would not be the one that a test expects.
		r.PostForm.Set("path", r.URL.Path)
		requests <- r.PostForm
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(entra.Close)
	t.Setenv("AZURE_AUTHORITY_HOST", entra.URL+"/")
	return requests
}

const (
	issued           = `{"access_token": "issued", "token_type": "Bearer"}`
	servicePrincipal = "Server=%s;Authentication=Active Directory Service Principal;User ID=%s;Password=hush"
)

func startAzure(t *testing.T) (server *mock, ca []byte, address string) {
	server, ca = newMock(t, "127.0.0.1")
	server.issuer = "https://issuer.test/servers-tenant"
	return server, ca, server.start(t).String()
}

func TestServicePrincipal(t *testing.T) {
	requests := startEntra(t, http.StatusOK, issued)
	server, ca, address := startAzure(t)
	for user, tenant := range map[string]string{"app": "servers-tenant", "app@ours": "ours"} {
		require.NoError(t, signIn(t, ca, servicePrincipal, address, user))
		require.Equal(t, url.Values{
			"path": {"/" + tenant + "/oauth2/v2.0/token"}, "grant_type": {"client_credentials"}, "scope": {"https://database.test//.default"},
			"client_id": {"app"}, "client_secret": {"hush"},
		}, <-requests)
		require.Equal(t, wide("issued"), <-server.tokens)
	}
	sourcetest.RequireFault(t, signIn(t, nil, servicePrincipal, address, "app"), api.ReasonSourceUnreachable, "ca.crt")
	require.Empty(t, requests, "a server that is not trusted gets no token")

	startEntra(t, http.StatusUnauthorized, `{"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret.\r\nTrace ID: 1"}`)
	sourcetest.RequireFault(t, signIn(t, ca, servicePrincipal, address, "app"), api.ReasonSourceLoginFailed, "Entra refused", "(AADSTS7000215: Invalid client secret.)")
	startEntra(t, http.StatusServiceUnavailable, "")
	sourcetest.RequireFault(t, signIn(t, ca, servicePrincipal, address, "app"), api.ReasonSourceUnreachable, "token from Microsoft Entra", "503")
}

func TestWorkloadIdentity(t *testing.T) {
	const url = "sqlserver://%s?database=d&fedauth=ActiveDirectoryWorkloadIdentity"
	requests := startEntra(t, http.StatusOK, issued)
	server, ca, address := startAzure(t)
	t.Setenv("AZURE_FEDERATED_TOKEN_FILE", "")
	sourcetest.RequireFault(t, signIn(t, ca, url, address), api.ReasonSecretInvalid, "runner.podLabels", "runner.serviceAccountName")

	file := filepath.Join(t.TempDir(), "token")
	t.Setenv("AZURE_FEDERATED_TOKEN_FILE", file)
	t.Setenv("AZURE_CLIENT_ID", "pod")
	t.Setenv("AZURE_TENANT_ID", "ours")
	opened, err := New(source.Credentials{URL: fmt.Sprintf(url, address), CA: ca})
	require.NoError(t, err)
	for _, projected := range []string{"first", "renewed"} {
		require.NoError(t, os.WriteFile(file, []byte(projected+"\n"), 0o600))
		require.NoError(t, opened.Connect(t.Context()))
		opened.Close()
		request := <-requests
		require.Equal(t, []string{"/ours/oauth2/v2.0/token", "pod", projected, "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
			[]string{request.Get("path"), request.Get("client_id"), request.Get("client_assertion"), request.Get("client_assertion_type")})
		require.NotContains(t, request, "client_secret")
		require.Equal(t, wide("issued"), <-server.tokens)
	}
}

// TestWhoGetsTheCredential only computes addresses.
func TestWhoGetsTheCredential(t *testing.T) {
	t.Setenv("AZURE_AUTHORITY_HOST", "")
	login := &entraLogin{}
	for issuer, want := range map[string]string{
		"https://login.windows.net/T":         "https://login.microsoftonline.com/T/oauth2/v2.0/token",
		"https://login.microsoftonline.us/T/": "https://login.microsoftonline.us/T/oauth2/v2.0/token",
	} {
		got, err := login.tokenURL(issuer)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err := login.tokenURL("https://issuer.test/T")
	sourcetest.RequireFault(t, err, api.ReasonSourceLoginFailed, "not Microsoft Entra")
}
