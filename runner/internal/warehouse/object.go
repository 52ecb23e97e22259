package warehouse

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// Name is where a table or a view is.
type Name struct {
	// Schema and Table are spelt as in the catalog.
	Schema, Table string
	// SQL is for statements, and InModel for a model's query, which a view may keep.
	SQL, InModel string
}

// ID is part of the name of all that the work schema keeps for a target. It takes two digests, since targets with one ID would fence each other off.
func (n Name) ID() string {
	return strings.ToUpper(names.Digest(n.Schema, n.Table) + names.Digest(n.Table, n.Schema, ""))
}

// CandidatePrefix starts the name of a staged table that lies beside its target.
const CandidatePrefix = "_vs_candidate_"

// Object is a table or a view.
type Object struct {
	Name
	IsView  bool
	Comment string
}

// Kind returns SQL's word for an object.
func Kind(isView bool) string {
	if isView {
		return "VIEW"
	}
	return "TABLE"
}

// CommentPrefix distinguishes viewsync's comments from those of people.
const CommentPrefix = "Kept by viewsync, task "

const derivedSuffix = ", from other tables"

// Comment returns the comment of a task's target or history.
func Comment(task string) string { return CommentPrefix + task }

// DerivedComment returns that of a model, a change log or a copy.
func DerivedComment(task string) string { return Comment(task) + derivedSuffix }

// Derived reports whether the object has a DerivedComment.
func (o Object) Derived() bool {
	return strings.HasPrefix(o.Comment, CommentPrefix) && strings.HasSuffix(o.Comment, derivedSuffix)
}

// Description is what the catalog has on a table or a view.
type Description struct {
	// Columns are as the Dialect lands them. A type that nothing lands as has the warehouse's name for its Kind.
	Columns schema.Columns
	// IsView is set where the warehouse says so.
	IsView bool

	// HasExtras says that people have given it some of the Dialect's Extras. It is needed only of a warehouse that SwapsTables.
	HasExtras bool
	// HasPolicies says that a new one in its place would keep its grants, and lose policies, or tags, which may carry policies.
	HasPolicies bool
}

// Lifetime is how long a table is needed.
type Lifetime int

// The lifetimes.
const (
	// Lasting is until someone drops it.
	Lasting Lifetime = iota
	// Staged is until Discard.
	Staged
	// Scratch is until Close at most. A further one of the same name replaces it.
	Scratch
)

// Definition is a table or a view to make.
type Definition struct {
	Name     Name
	Lifetime Lifetime
	IsView   bool
	// Query gives its rows, if it is to have any. That of a view may be a user's.
	Query string
	// Columns are as the Dialect lands them. Beside a Query they are those that it has, and may be left out.
	Columns schema.Columns
	Comment string
	// Replaces is what is there, if anything. Its grants are kept if it is of the same kind, and it stays if the new one cannot be made, or if it HasPolicies.
	Replaces *Object
	// Unchanged says that a view was last made of this very Query, over the same columns.
	Unchanged bool
}

// RemovalFlag is the column that tells the rows to remove from the new ones, where one staged table has both.
var RemovalFlag = schema.Stored("_vs_gone", landing.Type{Kind: landing.Boolean})

// Load is rows to stage. The table gets the Table columns and the hash, and so only the hash if it lists rows to remove.
type Load struct {
	// Name has never been used. A backend may put a table that is not Final elsewhere.
	Name Name
	// Columns are those of the batches. Table has them in the target's order, with those that are only kept, which stay NULL.
	Columns, Table schema.Columns
	// Final is set if the table may be renamed to its target, and so needs all of a target's columns.
	Final *Stamp

	// Batches have the schema that value.ArrowSchema gives, and are read until the channel is closed.
	Batches <-chan arrow.RecordBatch
	// WithRemovals says that a batch with only the hash lists rows to remove. The table gets the RemovalFlag too, which is true for those.
	WithRemovals bool
	// Parts, if Mailbox is set, stand in for the batches. They are what Upload has returned.
	Mailbox Name
	Parts   map[string]int64

	// HashSet is how many bytes of the process's memory are held for hashes meanwhile.
	HashSet int64
}
