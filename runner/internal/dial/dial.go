// Package dial opens the sockets to databases, so that a peer that has died is noticed.
package dial

import (
	"context"
	"net"
	"time"
)

const (
	probeEvery = 15 * time.Second
	probes     = 3
	// patience is how long a peer may be silent. A statement that is sent just before the
	// last probe starts the wait anew, so a dead peer is noticed within twice this.
	patience = (1 + probes) * probeEvery
)

var dialer = net.Dialer{
	KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: probeEvery, Interval: probeEvery, Count: probes},
	Control:         limitRetransmission,
}

// Context is net.Dialer's DialContext. A slow query is not cut off, since the peer's kernel answers the probes.
func Context(ctx context.Context, network, address string) (net.Conn, error) {
	return dialer.DialContext(ctx, network, address)
}
