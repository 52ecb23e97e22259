// Package position tells whether a source is further back in its history than it was for an earlier run.
package position

// Position is how far a server has come in its history. The zero Position is that of a server that won't tell.
type Position struct {
	// Streams has the count that each stream of changes has reached, such as a cluster's WAL or one origin of GTIDs.
	// A stream has the same name on a primary and its standbys, and on no other server.
	Streams map[string]uint64 `json:"streams"`
	// Timeline rises with each promotion or restore, if the server counts those.
	Timeline uint64 `json:"timeline,omitempty"`
}

// Observed says where a snapshot lies: no earlier than From, and no later than To.
type Observed struct {
	From, To Position
	// Standby says that the server follows another, and so may yet catch up.
	Standby bool
}

// Known reports whether the server has told.
func (p Position) Known() bool { return len(p.Streams) > 0 }

// Behind reports whether p lacks changes that an earlier position had. Two that share no stream say nothing of each other.
func (p Position) Behind(earlier Position) bool {
	related, lacks := false, false
	for stream, reached := range earlier.Streams {
		now, shared := p.Streams[stream]
		related, lacks = related || shared, lacks || now < reached
	}
	return related && lacks
}
