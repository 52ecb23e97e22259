package testenv

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

const pgbouncerConfig = `[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = %d
`

// StartPgBouncer puts a pooler in transaction mode before the server, for its superuser. The result stands for the server as seen through that.
func (p *Postgres) StartPgBouncer(ctx context.Context, sandbox *Sandbox, poolSize int) (*Postgres, error) {
	program, err := Tool(ctx, "pgbouncer")
	if err != nil {
		return nil, err
	}
	pooled := &Postgres{Bin: p.Bin, Password: p.Password}
	if pooled.Port, err = FreePort(ctx); err != nil {
		return nil, err
	}
	name := fmt.Sprint("pgbouncer-", pooled.Port)
	home := filepath.Join(sandbox.Dir, name)
	identity, owner := unprivileged(ctx, program)
	err = writeOwned(home, owner, map[string][]byte{
		"pgbouncer.ini": fmt.Appendf(nil, pgbouncerConfig, p.Port, pooled.Port, poolSize),
		"users":         fmt.Appendf(nil, "%q %q\n", "postgres", p.Password),
	})
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(context.WithoutCancel(ctx), program, filepath.Join(home, "pgbouncer.ini"))
	command.Dir, command.SysProcAttr = home, identity()
	return pooled, sandbox.serve(ctx, name, command, func(ctx context.Context) error { return pooled.Exec(ctx, "postgres", "SELECT") })
}
