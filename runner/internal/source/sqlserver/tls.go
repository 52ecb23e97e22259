package sqlserver

import (
	"cmp"
	"crypto/tls"
	"errors"
	"os"
	"strings"

	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/viewsync/viewsync/runner/internal/source"
)

// security is what a connection string says about TLS.
type security struct {
	// mode is how the certificate is checked, and encrypt the driver's word for what is encrypted.
	mode    source.TLSMode
	encrypt string
	// certifiedName is what the certificate has in place of the host's name.
	certifiedName string
	minVersion    uint16
	legacy        bool
}

var (
	encryptions = map[string]string{
		"true": "true", "yes": "true", "mandatory": "true", "1": "true", "t": "true", "strict": "strict",
		"false": "false", "no": "false", "optional": "false", "0": "false", "f": "false", "disable": "disable",
	}
	trustModes = map[string]source.TLSMode{
		"true": source.TLSUnverified, "yes": source.TLSUnverified, "1": source.TLSUnverified,
		"false": source.TLSVerifyHost, "no": source.TLSVerifyHost, "0": source.TLSVerifyHost,
	}
	tlsVersions = map[string]uint16{
		"tls": 0, "10": tls.VersionTLS10, "11": tls.VersionTLS11, "12": tls.VersionTLS12, "13": tls.VersionTLS13,
		"tlsv1": tls.VersionTLS10, "tlsv11": tls.VersionTLS11, "tlsv12": tls.VersionTLS12, "tlsv13": tls.VersionTLS13,
	}
)

// takeSecurity has a server that is sent a token prove who it is, since anybody who holds the token can use it.
func takeSecurity(options *source.Options, credentials source.Credentials, sendsToken bool) (s security, err error) {
	err = source.Choose(options, &s.encrypt, encryptions, "encrypt")
	if s.encrypt != "" || sendsToken {
		s.mode = source.TLSVerifyHost
	}
	err = errors.Join(err,
		source.Choose(options, &s.mode, trustModes, "trustservercertificate"),
		source.Choose(options, &s.minVersion, tlsVersions, "tlsmin", "sslprotocol"),
		source.Choose(options, &s.legacy, source.Switch, "legacytls"),
	)
	switch s.encrypt {
	case "false", "disable":
		s.mode = source.TLSOff
	case "strict":
		s.mode = source.TLSVerifyHost
	}
	if sendsToken && s.mode == source.TLSOff {
		return s, errors.New("its option encrypt is off, which a login through Microsoft Entra does not allow")
	}
	s.mode, s.encrypt = credentials.Mode(s.mode, source.TLSUnverified), cmp.Or(s.encrypt, "true")
	s.certifiedName = options.Take("hostnameincertificate")
	return s, err
}

func (s security) apply(config *msdsn.Config, credentials source.Credentials) (err error) {
	if s.encrypt == "disable" {
		return nil
	}
	mode, name := max(s.mode, source.TLSUnverified), config.Host // Without encryption the login still goes through TLS.
	wildcard := strings.HasPrefix(s.certifiedName, "*.")
	switch {
	case wildcard:
		mode = min(mode, source.TLSVerifyCA)
	case s.certifiedName != "":
		name, config.HostInCertificateProvided = s.certifiedName, true
	}
	if config.TLSConfig, err = credentials.TLSConfig(mode, name); err != nil {
		return err
	}
	if wildcard && s.mode == source.TLSVerifyHost {
		requireWildcardOrHost(config.TLSConfig, s.certifiedName)
	}
	if s.legacy {
		source.AllowLegacyTLS(config.TLSConfig)
	}
	config.TLSConfig.MinVersion = cmp.Or(s.minVersion, config.TLSConfig.MinVersion)
	config.TLSConfig.DynamicRecordSizingDisabled = true // The server wants each packet in one record.
	return nil
}

// requireWildcardOrHost adds a check of the name to that of the CA. The wildcard in Azure's
// strings is that of a gateway, which redirects to a host that has a certificate of its own.
func requireWildcardOrHost(config *tls.Config, wildcard string) {
	verifyCA := config.VerifyConnection
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if err := verifyCA(state); err != nil {
			return err
		}
		if certificate := state.PeerCertificates[0]; certificate.VerifyHostname(wildcard) != nil {
			return certificate.VerifyHostname(cmp.Or(state.ServerName, wildcard))
		}
		return nil
	}
}

// allowSHA1 is for the certificate that SQL Server 2016 gives itself. Go has this switch only for a whole process.
func allowSHA1() error {
	const setting = "tlssha1=1"
	if present := os.Getenv("GODEBUG"); !strings.HasSuffix(present, setting) {
		return os.Setenv("GODEBUG", strings.TrimPrefix(present+","+setting, ","))
	}
	return nil
}
