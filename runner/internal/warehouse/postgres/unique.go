package postgres

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/viewsync/viewsync/runner/internal/schema"
)

const (
	// A page has one bit for each of 4,096 neighbouring integers.
	pageShift = 12
	// maxPages is 8 MiB, which holds 67 million integers with no gaps.
	maxPages = 16 << 10
)

type bitmapPage [1 << pageShift / 64]uint64

// uniqueIntegers watches a load for the integer columns that have no NULL and no value twice, so that the commonest key needs no query.
// It gives up on a column whose values are too scattered for its pages, so a column that it lacks may still be unique.
type uniqueIntegers struct {
	// seen has, by position, the values of each column that is still unique.
	seen  map[int]map[int64]*bitmapPage
	pages int
}

func newUniqueIntegers(columns int) *uniqueIntegers {
	u := &uniqueIntegers{seen: map[int]map[int64]*bitmapPage{}}
	for i := range columns {
		u.seen[i] = map[int64]*bitmapPage{}
	}
	return u
}

func (u *uniqueIntegers) see(batch arrow.RecordBatch) {
	for i, pages := range u.seen {
		unique := false
		switch values := batch.Column(i).(type) {
		case *array.Int32:
			unique = values.NullN() == 0 && markAll(u, pages, values.Int32Values())
		case *array.Int64:
			unique = values.NullN() == 0 && markAll(u, pages, values.Int64Values())
		}
		if !unique {
			u.pages -= len(pages)
			delete(u.seen, i)
		}
	}
}

// markAll reports whether every value was new, and had room.
func markAll[T int32 | int64](u *uniqueIntegers, pages map[int64]*bitmapPage, values []T) bool {
	for _, value := range values {
		number, bit := int64(value)>>pageShift, int64(value)&(1<<pageShift-1)
		page := pages[number]
		if page == nil {
			if u.pages == maxPages {
				return false
			}
			page = new(bitmapPage)
			pages[number] = page
			u.pages++
		}
		word, mask := &page[bit/64], uint64(1)<<(bit%64)
		if *word&mask != 0 {
			return false
		}
		*word |= mask
	}
	return true
}

// provenKeys are the columns of a staged table that its load found to be unique.
type provenKeys struct {
	rows    int64
	columns schema.Columns
}

func (u *uniqueIntegers) proven(columns schema.Columns, rows int64) provenKeys {
	keys := provenKeys{rows: rows}
	for i := range u.seen {
		keys.columns = append(keys.columns, columns[i])
	}
	return keys
}
