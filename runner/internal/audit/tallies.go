package audit

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"maps"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/viewsync/viewsync/internal/rule"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// Tallies are the source's figures over some of its rows.
type Tallies struct {
	all []*tally
	// positions has the place of each one's column in a batch.
	positions []int
}

func (a *Auditor) tallying() []*check {
	return slices.DeleteFunc(slices.Clone(a.checks), func(c *check) bool { return c.tally == nil })
}

// Tallied returns the columns that the source's figures come from, if any.
func (a *Auditor) Tallied() schema.Columns { return a.tallied }

// NewTallies returns the figures of no rows.
func (a *Auditor) NewTallies() *Tallies {
	t, order := &Tallies{}, a.tallied.Names()
	for _, c := range a.tallying() {
		t.all, t.positions = append(t.all, newTally(c.Kind, c.columns[0])), append(t.positions, slices.Index(order, c.columns[0].Name))
	}
	return t
}

// Take makes the tallies of all rows the source's side of the rules.
func (a *Auditor) Take(t *Tallies) {
	for i, c := range a.tallying() {
		c.tally = t.all[i]
	}
}

// Portable reports whether Tallies lose nothing as text. The values behind a countDistinct are too many for that.
func (a *Auditor) Portable() bool {
	return !slices.ContainsFunc(a.tallying(), func(c *check) bool { return c.Kind == rule.CountDistinct })
}

// Add takes in a batch of the Tallied columns.
func (t *Tallies) Add(batch arrow.RecordBatch) {
	for i, each := range t.all {
		each.add(batch.Column(t.positions[i]))
	}
}

// Merge takes in the figures of other rows, under the same rules.
func (t *Tallies) Merge(other *Tallies) {
	for i, theirs := range other.all {
		ours := t.all[i]
		if theirs.count > 0 {
			ours.rank(theirs.extreme, ours.count == 0)
		}
		ours.count, ours.floatSum, ours.size = ours.count+theirs.count, ours.floatSum+theirs.floatSum, ours.size+theirs.size
		ours.sum.Add(&ours.sum, &theirs.sum)
		maps.Copy(ours.distinct, theirs.distinct)
	}
}

// packedTally is for gob, since JSON has no NaN or infinity.
type packedTally struct {
	Count                 int64
	Sum, Whole            big.Int
	FloatSum, Size, Float float64
	Text                  string
}

// MarshalJSON is for Tallies that are Portable. What it gives can only be merged.
func (t *Tallies) MarshalJSON() ([]byte, error) {
	packed := make([]packedTally, len(t.all))
	for i, each := range t.all {
		packed[i] = packedTally{each.count, each.sum, *each.extreme.whole.BigInt(), each.floatSum, each.size, each.extreme.float, each.extreme.text}
	}
	var buffer bytes.Buffer
	if err := gob.NewEncoder(&buffer).Encode(packed); err != nil {
		return nil, err
	}
	return json.Marshal(buffer.Bytes())
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Tallies) UnmarshalJSON(text []byte) error {
	var data []byte
	var packed []packedTally
	err := json.Unmarshal(text, &data)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&packed)
	}
	for _, each := range packed {
		t.all = append(t.all, &tally{
			count: each.Count, sum: each.Sum, floatSum: each.FloatSum, size: each.Size,
			extreme: cell{whole: decimal128.FromBigInt(&each.Whole), float: each.Float, text: each.Text},
		})
	}
	return err
}
