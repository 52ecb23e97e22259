package snowflake

import (
	"cmp"
	"context"
	"errors"

	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

func (b *backend) Transaction(ctx context.Context, transaction *warehouse.Transaction, work func() error) error {
	if err := b.use(ctx, transaction.DefaultSchema); err != nil {
		return err
	}
	steady := context.WithoutCancel(ctx)
	err := b.exec(ctx, "BEGIN")
	if err == nil {
		b.inTransaction = true
		defer func() { b.inTransaction = false }()
		err = work()
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		b.rollBack(steady, err)
		return err
	}
	if err := b.exec(steady, "COMMIT"); err != nil {
		b.signOut()
		return warehouse.InDoubt{Err: err}
	}
	return nil
}

// rollBack ends the login unless the last statement is known to be over: one still on its way
// could arrive after a ROLLBACK, and commit alone. Nor may DDL find the transaction open, and commit it.
func (b *backend) rollBack(ctx context.Context, cause error) {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	over := warehouse.IsAnswer(cause) || errors.Is(cause, warehouse.ErrSuperseded) || errors.As(cause, new(warehouse.RowCountError))
	if !over || b.exec(ctx, "ROLLBACK") != nil {
		b.signOut()
	}
}
