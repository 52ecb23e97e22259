// Package release_test holds today's programs to what earlier releases stored, printed and accepted.
// Each folder in testdata is one release. See docs/development.md for how to add one.
package release_test

import (
	"bytes"
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/testenv"
)

var (
	pinInto     = flag.String("pin", "", "write the fixtures of this folder in testdata, and test only that one")
	programsDir = flag.String("programs", "", "the folder of the programs to run; by default today's are built")
	chartDir    = flag.String("chart", filepath.Join(testenv.Root(), "charts", "viewsync"), "the Helm chart to render")

	postgres *testenv.Postgres
)

func TestMain(m *testing.M) {
	flag.Parse()
	testenv.Main(m, func(ctx context.Context, _ *testenv.Sandbox, server *testenv.Postgres) error {
		postgres = server
		if *programsDir != "" {
			return nil
		}
		for _, name := range []string{"viewsync", "manager", "kubectl-viewsync"} {
			path, err := testenv.Build(ctx, name)
			if err != nil {
				return err
			}
			*programsDir = filepath.Dir(path)
		}
		return nil
	})
}

// release is a folder in testdata.
type release string

func pinning() bool { return *pinInto != "" }

func forEachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Helper()
	t.Parallel()
	pattern := "*"
	if pinning() {
		pattern = *pinInto
	}
	folders, err := filepath.Glob(filepath.Join(testenv.Root(), "test", "release", "testdata", pattern))
	require.NoError(t, err)
	require.NotEmpty(t, folders, "testdata has no folder %s", pattern)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) { test(t, release(folder)) })
	}
}

func (r release) path(name string) string { return filepath.Join(string(r), name) }

func (r release) read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(r.path(name))
	require.NoError(t, err)
	return content
}

func (r release) write(t *testing.T, name string, content []byte) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(r.path(name)), 0o750))
	require.NoError(t, os.WriteFile(r.path(name), content, 0o600))
}

type output struct {
	code           int
	stdout, stderr string
}

// runProgram runs one of the three programs in a folder, where it finds no cluster's configuration.
func runProgram(t *testing.T, dir, stdin, name string, args ...string) output {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), filepath.Join(*programsDir, name), args...)
	command.Dir, command.Env = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	return output{code: command.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}
