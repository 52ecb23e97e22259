package source

import (
	"crypto/tls"
	"strings"
)

// LegacyTLSFix is the advice for a failed handshake. It takes the Secret's name.
const LegacyTLSFix = "check that the server has TLS on at this port. If it is too old for today's TLS, upgrade it, " +
	"or add legacyTLS=true to the connection string in Secret %q"

// AllowLegacyTLS adds what Go no longer offers by default: TLS 1.0 and 1.1, and AES after an RSA key exchange.
func AllowLegacyTLS(config *tls.Config) {
	config.MinVersion = tls.VersionTLS10
	for _, suite := range tls.CipherSuites() {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}
	for _, suite := range tls.InsecureCipherSuites() {
		if strings.HasPrefix(suite.Name, "TLS_RSA_WITH_AES_") {
			config.CipherSuites = append(config.CipherSuites, suite.ID)
		}
	}
}
