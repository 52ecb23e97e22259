package sqldb

import (
	"context"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
)

// Setting is a statement that an option of the connection string asks of each session.
type Setting struct{ Option, Statement string }

// Apply blames the option if the server refuses its statement, so that nobody waits for that to pass.
// It gives only the error's code, since the text may quote the value.
func (s Setting) Apply(ctx context.Context, session *Session, meanings Errors, secret string) error {
	err := session.Exec(ctx, s.Statement)
	if err == nil {
		return nil
	}
	codes, _ := meanings.Read(err)
	if class := meaningOf(codes, meanings.AtQuery).Class; codes == nil || class == Lost || class == Transient {
		return err
	}
	return fault.New(api.ReasonSecretInvalid, "the server refuses the option %s of the connection string in Secret %q (error %d): correct its value, or remove it",
		s.Option, secret, codes[0])
}
