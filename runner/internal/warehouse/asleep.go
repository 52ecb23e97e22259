package warehouse

import "context"

// Asleep is what can be done, beside List, without waking a warehouse that is billed for being awake.
type Asleep interface {
	// Signatures returns one for each object. With Poll, they show all that others have committed by now.
	Signatures(ctx context.Context, objects []Object, kind StatementKind) ([]Signature, error)
	// SetNote gives an empty table a comment, and makes the table if it is missing.
	SetNote(ctx context.Context, note Name, text string) error
	// PutFile keeps a local file beside a note, in the place of any other. GetFile fetches it into a folder, and returns its path.
	PutFile(ctx context.Context, note Name, path string) error
	GetFile(ctx context.Context, note Name, folder string) (path string, err error)
}

// NoteFile is the name that a file for PutFile has to have.
const NoteFile = "hashes"

// Signature tells whether a table or a view has changed.
type Signature struct {
	// Change is another after each commit to its rows.
	Change string
	// Definition is its DDL, with its comment. Columns are the names in that.
	Definition string
	Columns    []string
}
