package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
)

// Main runs a package's tests with a PostgreSQL server, after setUp has had it and the sandbox.
// A server that cannot be started fails the tests; they are never skipped.
func Main(m *testing.M, setUp func(context.Context, *Sandbox, *Postgres) error) {
	ctx := context.Background()
	sandbox, err := NewSandbox()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := 1
	postgres, err := StartPostgres(ctx, sandbox)
	if err == nil {
		err = setUp(ctx, sandbox, postgres)
	}
	if err == nil {
		code = m.Run()
	}
	if err := errors.Join(err, sandbox.Close()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}
