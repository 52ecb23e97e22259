package diff

import (
	"errors"

	"github.com/viewsync/viewsync/runner/internal/rowhash"
)

// errUnsound ends a read that has begun before its known hashes turned out to be of no use.
var errUnsound = errors.New("the target's hashes are not sound")

// knownHashes are those of the target's rows. They are loaded in the background, and the other fields count once loaded is closed.
type knownHashes struct {
	loaded chan struct{}
	// set is nil for a scope that does not compare.
	set *rowhash.Set
	// bytes is its size, for those who must not touch it while a read does.
	bytes int64
	// sound is false if a hash is NULL or repeated, as only someone else's writes can make it.
	sound bool
	err   error
}

func newKnownHashes() *knownHashes { return &knownHashes{loaded: make(chan struct{})} }

// load may be called once.
func (k *knownHashes) load(from func() (*rowhash.Set, bool, error)) {
	defer close(k.loaded)
	k.set, k.sound, k.err = from()
	k.bytes = k.set.Bytes()
}

func (k *knownHashes) isLoaded() bool {
	select {
	case <-k.loaded:
		return true
	default:
		return false
	}
}

// await returns an error unless rows can be compared with the hashes.
func (k *knownHashes) await() error {
	<-k.loaded
	if k.err == nil && !k.sound {
		return errUnsound
	}
	return k.err
}
