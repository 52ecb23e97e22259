package source

import "context"

// Pooled is a Source that may be signed in and yet have no session, as behind a pooler whose connections are all in use.
type Pooled interface {
	// Reserve waits for a session, and keeps it for the next Join.
	Reserve(ctx context.Context) error
}
