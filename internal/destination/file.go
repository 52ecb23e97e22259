package destination

import (
	"errors"
	"fmt"
	"path"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// File is a warehouse in one file.
type File struct {
	// Path is as the manifest has it.
	Path string
	// Claim is the PersistentVolumeClaim that holds the file in a cluster.
	Claim string
}

func (f File) pathInClaim() string { return path.Clean(strings.TrimLeft(f.Path, "/")) }

func (f File) describe(inCluster bool) string {
	if inCluster {
		return f.pathInClaim() + " of claim " + f.Claim
	}
	return path.Clean(f.Path)
}

// CheckForPods finds what is wrong with the destination only if runs are pods.
func (t Traits) CheckForPods() error {
	if t.File == nil {
		return nil
	}
	if t.File.Claim == "" {
		return errors.New("the DuckDB file would vanish with its pod: set destination.duckdb.claimName to a PersistentVolumeClaim")
	}
	if inClaim := t.File.pathInClaim(); inClaim == ".." || strings.HasPrefix(inClaim, "../") {
		return fmt.Errorf("destination.duckdb.path %q leads out of the claim: write it as a path inside the claim", t.File.Path)
	}
	return nil
}

// ForPod returns a copy of spec for a pod, whose working directory is the root of the claim.
func ForPod(spec api.Destination) api.Destination {
	inPod := spec.DeepCopy()
	if inPod.DuckDB != nil {
		inPod.DuckDB.Path = Of(spec).File.pathInClaim()
	}
	return *inPod
}
