package key

import (
	"context"
	"iter"
	"slices"

	"github.com/viewsync/viewsync/runner/internal/schema"
)

const (
	maxColumns = 3
	sampleRows = 10_000
	// sampleValues makes the sample of a wide table shorter, to bound its memory.
	sampleValues = 2_000_000
	clashRows    = 64
	// maxForTriples is how many of the best-ranked columns are tried in threes: 2.8 million ways.
	maxForTriples = 256
)

// Found is a key that holds on every loaded row.
type Found struct {
	Key       Key
	HasAmount bool
}

// Search returns the best key of up to three columns, or none. Candidates are
// tried on a sample in memory, so the warehouse is asked only about likely ones.
func Search(ctx context.Context, rows Rows, columns schema.Columns) (Found, error) {
	eligible, ranks, err := rankColumns(ctx, rows, columns)
	if err != nil || len(eligible) == 0 {
		return Found{}, err
	}
	first, err := rows.Sample(ctx, eligible, min(sampleRows, sampleValues/len(eligible)))
	if err != nil || len(first) == 0 {
		return Found{}, err
	}
	evidence := []*sample{newSample(first)}

	for candidate := range candidates(ranks) {
		if err := ctx.Err(); err != nil {
			return Found{}, err
		}
		// The newest samples are the small ones, made of rows that clash.
		if slices.ContainsFunc(evidence, func(s *sample) bool { return s.refutes(candidate) }) {
			continue
		}
		var chosen schema.Columns
		for _, i := range slices.Sorted(slices.Values(candidate)) {
			chosen = append(chosen, eligible[i])
		}
		clashes, err := rows.Clashes(ctx, eligible, chosen, clashRows)
		if err != nil {
			return Found{}, err
		}
		if len(clashes) == 0 {
			hasAmount := slices.ContainsFunc(candidate, func(i int) bool { return ranks[i] == amount })
			return Found{Key: chosen.Names(), HasAmount: hasAmount}, nil
		}
		evidence = slices.Insert(evidence, 0, newSample(clashes))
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
