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
	HasBinary bool
	// LeftOut names the columns that were not tried, although a user may know one of them to be the key.
	LeftOut []string
	// GaveUp says that the search ended at maxNearKeys, with candidates left.
	GaveUp bool
}

// Search returns the best key of up to three columns that covers none of those to avoid, or none. Candidates are
// tried on a sample in memory, so the warehouse is asked only about likely ones.
func Search(ctx context.Context, rows Rows, columns schema.Columns, avoid ...Key) (found Found, err error) {
	eligible, ranks, err := rankColumns(ctx, rows, columns)
	if err == nil && len(eligible) > 0 {
		found, err = searchAmong(ctx, rows, eligible, ranks, positionsOf(avoid, eligible))
	}
	for _, column := range columns.Hashed() {
		if LongestKey(column) > 0 && !slices.Contains(eligible, column) {
			found.LeftOut = append(found.LeftOut, column.Name)
		}
	}
	return found, err
}

// positionsOf has -1 for a column that is missing, which no candidate then covers.
func positionsOf(keys []Key, columns schema.Columns) [][]int {
	all, positions := columns.Names(), make([][]int, len(keys))
	for i, key := range keys {
		for _, name := range key {
			positions[i] = append(positions[i], slices.Index(all, name))
		}
	}
	return positions
}

func coversAny(candidate []int, keys [][]int) bool {
	return slices.ContainsFunc(keys, func(key []int) bool {
		return !slices.ContainsFunc(key, func(position int) bool { return !slices.Contains(candidate, position) })
	})
}

func searchAmong(ctx context.Context, rows Rows, eligible schema.Columns, ranks []rank, avoid [][]int) (Found, error) {
	known := &evidence{rows: rows, columns: eligible, clashing: newPairs(len(eligible), maxNearKeys*clashRows/2)}
	if err := known.addSample(ctx, rows.Sample); err != nil || known.samples == nil {
		return Found{}, err
	}

	for candidate := range candidates(ranks) {
		if err := ctx.Err(); err != nil {
			return Found{}, err
		}
		if coversAny(candidate, avoid) || known.refutes(candidate) {
			continue
		}
		if known.nearKeys == maxNearKeys {
			return Found{GaveUp: true}, nil
		}
		if holding, err := known.try(ctx, candidate); holding != nil || err != nil {
			has := func(wanted rank) bool {
				return slices.ContainsFunc(candidate, func(i int) bool { return ranks[i] == wanted })
			}
			return Found{Key: holding, HasAmount: has(amount), HasBinary: has(binaryIdentifier)}, err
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
