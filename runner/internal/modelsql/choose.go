package modelsql

import (
	"fmt"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// Past these an incremental refresh is no faster than a Full one.
const (
	maxKeysPercent     = 20
	maxReplacedPercent = 30
	maxGenerations     = 100
)

// Backlog is what a model has to catch up with.
type Backlog struct {
	// Keys is how many have changed among the upstreams' UpstreamRows, in so many Generations.
	Keys, UpstreamRows, Generations int64
	// Groups is how many parts of the partition they touch, which hold Replaced of the model's Rows.
	Groups, Replaced, Rows int64
}

func (b Backlog) String() string {
	return counted(b.Keys, "key") + " changed, in " + counted(b.Groups, "group")
}

func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Choose is the choice of refresh: Auto, and its reason.
func (b Backlog) Choose() (api.Refresh, string) {
	switch {
	case b.Groups == 0:
	case b.Generations > maxGenerations:
		return api.RefreshFull, fmt.Sprintf("the model is %d generations behind, which is over %d", b.Generations, maxGenerations)
	case b.Keys*100 > b.UpstreamRows*maxKeysPercent:
		return api.RefreshFull, fmt.Sprintf("%s changed among %s, which is over %d%%", counted(b.Keys, "key"), counted(b.UpstreamRows, "row"), maxKeysPercent)
	case b.Replaced*100 > b.Rows*maxReplacedPercent:
		return api.RefreshFull, fmt.Sprintf("%s, with %d of the model's %s, which is over %d%%", b, b.Replaced, counted(b.Rows, "row"), maxReplacedPercent)
	}
	return api.RefreshIncremental, fmt.Sprintf("%s, with %d of the model's %s", b, b.Replaced, counted(b.Rows, "row"))
}
