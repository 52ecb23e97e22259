package key

import (
	"context"
	"iter"
	"slices"

	"github.com/viewsync/viewsync/runner/internal/schema"
)

const (
	maxColumns = 3
	// maxForTriples is how many of the best-ranked columns are tried in threes: 2.8 million ways.
	maxForTriples = 256
	// maxNearKeys is how many candidates may pass the sample and fail on all rows, at the cost of a query each.
	maxNearKeys = 200
)

// Found is a key that holds on every loaded row.
type Found struct {
	Key       Key
	HasAmount bool
	// GaveUp says that the search ended at maxNearKeys, with candidates left.
	GaveUp bool
}

// Search returns the best key of up to three columns, or none. Candidates are
// tried on a sample in memory, so the warehouse is asked only about likely ones.
func Search(ctx context.Context, rows Rows, columns schema.Columns) (Found, error) {
	eligible, ranks, err := rankColumns(ctx, rows, columns)
	if err != nil || len(eligible) == 0 {
		return Found{}, err
	}
	known := &evidence{rows: rows, columns: eligible, clashing: newPairs(len(eligible), maxNearKeys*clashRows/2)}
	if err := known.addSample(ctx, rows.Sample); err != nil || known.samples == nil {
		return Found{}, err
	}

	for candidate := range candidates(ranks) {
		if err := ctx.Err(); err != nil {
			return Found{}, err
		}
		if known.refutes(candidate) {
			continue
		}
		if known.nearKeys == maxNearKeys {
			return Found{GaveUp: true}, nil
		}
		if holding, err := known.try(ctx, candidate); holding != nil || err != nil {
			return Found{Key: holding, HasAmount: slices.ContainsFunc(candidate, func(i int) bool { return ranks[i] == amount })}, err
		}
	}
	return Found{}, nil
}

func rankColumns(ctx context.Context, rows Rows, columns schema.Columns) (eligible schema.Columns, ranks []rank, err error) {
	columns = slices.DeleteFunc(slices.Clone(columns), func(column schema.Column) bool {
		return rankOf(column, Profile{}) == never
	})
	if len(columns) == 0 {
		return nil, nil, nil
	}
	profiles, err := rows.Profile(ctx, columns)
	if err != nil {
		return nil, nil, err
	}
	for i, column := range columns {
		if rank := rankOf(column, profiles[i]); rank != never {
			eligible, ranks = append(eligible, column), append(ranks, rank)
		}
	}
	return eligible, ranks, nil
}

// candidates yields sets of column indexes, best first: those with no amount
// before the rest; then by size; then by the ranks in them; then by column order.
// The slice that it yields is reused.
func candidates(ranks []rank) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for _, withAmount := range []bool{false, true} {
			for size := 1; size <= maxColumns; size++ {
				groups := groupByRank(ranks, size)
				for _, pattern := range rankPatterns(size, identifier) {
					if (pattern[size-1] == amount) == withAmount && !fill(make([]int, 0, size), pattern, groups, yield) {
						return
					}
				}
			}
		}
	}
}

func groupByRank(ranks []rank, size int) map[rank][]int {
	groups, taken := map[rank][]int{}, 0
	for wanted := range never {
		for i, rank := range ranks {
			if rank == wanted && (size < maxColumns || taken < maxForTriples) {
				groups[rank] = append(groups[rank], i)
				taken++
			}
		}
	}
	return groups
}

// rankPatterns returns every rising sequence of ranks, in order.
func rankPatterns(size int, lowest rank) [][]rank {
	if size == 0 {
		return [][]rank{nil}
	}
	var patterns [][]rank
	for first := lowest; first < never; first++ {
		for _, rest := range rankPatterns(size-1, first) {
			patterns = append(patterns, append([]rank{first}, rest...))
		}
	}
	return patterns
}

// fill yields each way to complete chosen with columns of the pattern's ranks.
func fill(chosen []int, pattern []rank, groups map[rank][]int, yield func([]int) bool) bool {
	position := len(chosen)
	if position == len(pattern) {
		return yield(chosen)
	}
	for _, column := range groups[pattern[position]] {
		repeats := position > 0 && pattern[position-1] == pattern[position] && column <= chosen[position-1]
		if !repeats && !fill(append(chosen, column), pattern, groups, yield) {
			return false
		}
	}
	return true
}
