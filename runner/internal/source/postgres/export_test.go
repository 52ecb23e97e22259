package postgres

import "github.com/viewsync/viewsync/runner/internal/source"

// The times that tests shorten.
var (
	TolerableLag = &tolerableLag
	AnswerTime   = &answerTime
)

// IsCleanedUp reports whether the driver is done with a Source's connection.
func IsCleanedUp(opened source.Source) bool {
	select {
	case <-opened.(*Source).conn.CleanupDone():
		return true
	default:
		return false
	}
}
