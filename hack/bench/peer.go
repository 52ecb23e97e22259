package main

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/viewsync/viewsync/internal/testenv"
)

//go:embed peer.py
var peerScript string

// sumQuery gives the figures that peer.py gives of its table.
const sumQuery = "SELECT concat_ws(' ', count(*), sum(order_id), sum(quantity), sum(amount), sum(length(note))) FROM order_facts"

// peer is the fastest other way into DuckDB that is known.
type peer struct {
	*bench
	source            database
	python, warehouse string
	rows              int
}

func newPeer(ctx context.Context, b *bench, source database, rows int) (peer, error) {
	python, err := testenv.Tool(ctx, "peer-python")
	return peer{bench: b, source: source, python: python, warehouse: filepath.Join(b.sandbox.Dir, "peer.duckdb"), rows: rows}, err
}

func (p peer) command(ctx context.Context, action string) *exec.Cmd {
	command := exec.CommandContext(ctx, p.python, "-c", peerScript, action, p.source.server.URL(p.source.name), p.warehouse)
	command.Stderr = os.Stderr
	return command
}

func (p peer) full(ctx context.Context) step {
	return func() error {
		if err := os.RemoveAll(p.warehouse); err != nil {
			return err
		}
		return p.load(ctx, peerFull, "full", 1000)
	}
}

func (p peer) merge(ctx context.Context) step {
	return func() error { return p.load(ctx, peerMerge, "merge", 10) }
}

// load also makes sure that the peer wrote as many rows as it should, and left a table that adds up like the view.
func (p peer) load(ctx context.Context, name, action string, perMilleWritten int) error {
	var output bytes.Buffer
	command := p.command(ctx, action)
	command.Stdout = &output
	if err := p.measure(name, command); err != nil {
		return err
	}
	written, err := strconv.Atoi(strings.TrimSpace(output.String()))
	if err != nil || (written*1000+p.rows/2)/p.rows != perMilleWritten {
		return fmt.Errorf("%s did something else: it wrote %q rows", name, &output)
	}
	landed, err := p.command(ctx, "sum").Output()
	if err != nil {
		return err
	}
	return p.source.checkSums(ctx, name, landed)
}

// checkSums holds what sumQuery gives for the table that a run left against the view.
func (d database) checkSums(ctx context.Context, name string, landed []byte) error {
	want, err := d.psql(ctx, sumQuery).Output()
	if err == nil && !bytes.Equal(landed, want) {
		return fmt.Errorf("%s left a table that adds up to %q, and not to %q", name, landed, want)
	}
	return err
}
