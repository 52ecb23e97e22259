// Package version says which build of viewsync is running.
package version

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker in make image and make dist.
var release string

// String returns the release, or else the module's version as go build and go install record it.
func String() string {
	recorded := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = cmp.Or(info.Main.Version, recorded)
	}
	return cmp.Or(release, recorded)
}
