package diff

import "github.com/viewsync/viewsync/runner/internal/rowhash"

// numbering gives the copies of a row hashes of their own, for as long as it has the memory to remember the new rows.
type numbering struct {
	copies rowhash.Copies
	fits   func(bytes int64) bool
	// gaveUp says that new rows have since kept their hashes. They land all the same, and the next run loads Full.
	gaveUp bool
}

// next takes a row that the target lacks, or that is a repeat of one that it has.
func (n *numbering) next(hash rowhash.Hash, isRepeat bool) rowhash.Hash {
	if isRepeat {
		return n.copies.Repeat(hash)
	}
	if n.gaveUp = n.gaveUp || !n.fits(n.copies.Bytes()); n.gaveUp {
		return hash
	}
	return n.copies.Number(hash)
}
