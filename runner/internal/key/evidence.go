package key

import (
	"context"
	"slices"

	"github.com/viewsync/viewsync/runner/internal/schema"
)

const (
	sampleRows = 10_000
	// sampleValues makes the sample of a wide table shorter, to bound its memory.
	sampleValues = 2_000_000
	clashRows    = 64
	// scatterAt is how many near keys show that neighbouring rows say too little about the rest.
	scatterAt = 2
)

// evidence is what a search has learnt of the rows. Candidates are indexes into its columns.
type evidence struct {
	rows     Rows
	columns  schema.Columns
	samples  []*sample
	clashing *pairs
	// nearKeys is how many candidates only the warehouse could refute.
	nearKeys int
}

func (e *evidence) addSample(ctx context.Context, take func(context.Context, schema.Columns, int) ([][]uint64, error)) error {
	rows, err := take(ctx, e.columns, min(sampleRows, sampleValues/len(e.columns)))
	if err == nil && len(rows) > 0 {
		e.samples = append(e.samples, newSample(rows))
	}
	return err
}

func (e *evidence) refutes(candidate []int) bool {
	return e.clashing.refute(candidate) || slices.ContainsFunc(e.samples, func(s *sample) bool { return s.refutes(candidate) })
}

// try returns the candidate as a key if it holds on every row, and otherwise learns from the rows that clash.
func (e *evidence) try(ctx context.Context, candidate []int) (Key, error) {
	var chosen schema.Columns
	for _, i := range slices.Sorted(slices.Values(candidate)) {
		chosen = append(chosen, e.columns[i])
	}
	rows, err := e.rows.Clashes(ctx, e.columns, chosen, clashRows)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return chosen.Names(), nil
	}
	clashes := newSample(rows)
	clashes.eachClash(candidate, func(a, b uint16) bool {
		clashes.note(e.clashing, a, b)
		return true
	})
	e.nearKeys++
	if e.nearKeys == scatterAt {
		err = e.addSample(ctx, e.rows.Scattered)
	}
	return nil, err
}
