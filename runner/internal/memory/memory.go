// Package memory finds how much memory the process may use, and divides it between Go, DuckDB and the hash set.
package memory

import (
	"fmt"
	"math"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Variable names the environment variable that stands in for the control group's limit.
const Variable = "VIEWSYNC_MEMORY_LIMIT"

// MiB is the unit that limits are shown in.
const MiB = 1 << 20

const (
	// program is what no setting governs: code, stacks, and what the allocators keep.
	program = 80 * MiB
	// goWork is for the batches on their way, and their garbage.
	goWork = 64 * MiB
	// LeastDuckDB lets it load and compare ordinary rows, with the rest on disk.
	LeastDuckDB = 48 * MiB
	// smallSet fits into goWork, and so is never refused.
	smallSet = 4 * MiB
)

// Budget is a limit and its division.
type Budget struct {
	// Limit is in bytes. Zero is none.
	Limit int64
	// HasDuckDB says that the warehouse is in this process.
	HasDuckDB bool
}

// FindLimit returns the limit in Variable, or else the lowest of the process's control group and its parents, or else zero.
func FindLimit() (int64, error) {
	if text := os.Getenv(Variable); text != "" {
		quantity, err := resource.ParseQuantity(text)
		if err != nil || quantity.Value() < MiB {
			return 0, fmt.Errorf("%s is %q, which is no amount of memory: write it as 512Mi or 2Gi", Variable, text)
		}
		return quantity.Value(), nil
	}
	// Every error means that there is no limit to be read, as on systems without control groups.
	if limit, err := memlimit.FromCgroup(); err == nil && limit <= math.MaxInt64 {
		return int64(limit), nil
	}
	return 0, nil
}

// InMiB rounds up, and writes the amount as Kubernetes does.
func InMiB(bytes int64) string { return fmt.Sprintf("%dMi", (bytes+MiB-1)/MiB) }

// Cure says how to get a limit of that many bytes.
func Cure(limit int64) string {
	return fmt.Sprintf("set resources.limits.memory (without a cluster, %s) to at least %s", Variable, InMiB(limit))
}

// Needs returns the least limit that has room for a hash set and for DuckDB, of those sizes.
func (b Budget) Needs(set, duckDB int64) int64 {
	if !b.HasDuckDB {
		return program + goWork + set
	}
	return program + goWork + set + (max(duckDB, LeastDuckDB)*3+1)/2
}

// Fits reports whether a hash set of that many bytes leaves the rest of the run enough.
func (b Budget) Fits(set int64) bool {
	return b.Limit == 0 || set <= smallSet || b.Needs(set, 0) <= b.Limit
}

// IsTiny reports whether the limit is below what the shares add up to, and so serves only for a few rows.
func (b Budget) IsTiny() bool { return b.Limit > 0 && b.Limit < b.Needs(0, 0) }

// DuckDB returns the most that it may be given beside a hash set of that many bytes. It takes up to half as much again as it counts.
func (b Budget) DuckDB(set int64) int64 {
	if b.Limit == 0 {
		return math.MaxInt64
	}
	return max((b.Limit-program-goWork-set)*2/3, LeastDuckDB)
}

// Go returns the soft limit for Go's memory, the hash set's included.
func (b Budget) Go() int64 {
	if b.Limit == 0 {
		return math.MaxInt64
	}
	return goWork + max(b.Limit-b.Needs(0, 0), 0)
}

// GCPercent keeps garbage within Go's share beside a hash set of that many bytes. By default it could grow as large as the set.
func GCPercent(set int64) int {
	const garbage = goWork / 4
	return int(max(100*garbage/(garbage+set), 1))
}
