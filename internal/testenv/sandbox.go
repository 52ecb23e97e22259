// Package testenv starts the real servers that the tests, the demo and the benchmark run on.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Root returns the repository's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Tool returns the path of a program, which it fetches if need be.
func Tool(ctx context.Context, name string) (string, error) {
	command := exec.CommandContext(ctx, filepath.Join(Root(), "hack", "tools.sh"), name)
	command.Stderr = os.Stderr
	path, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("find %s: %w", name, err)
	}
	return strings.TrimSpace(string(path)), nil
}

// Build compiles one of the repository's commands into bin/, and returns its path.
func Build(ctx context.Context, name string) (string, error) {
	path := filepath.Join(Root(), "bin", name)
	command := exec.CommandContext(ctx, "go", "build", "-o", path, "./cmd/"+name)
	command.Dir, command.Stderr = Root(), os.Stderr
	return path, command.Run()
}

// Sandbox is a temporary folder whose programs end with this process, however that ends.
type Sandbox struct {
	Dir      string
	watchdog *exec.Cmd
	lifeline io.Closer
}

// watch waits for its standard input to close, which the kernel sees to even after a kill.
// SIGQUIT shuts a database server down, and ends any Go program.
const watch = `
read -r _
dir=$1
ours() { { cat "/proc/$1/cmdline" || ps -ww -o args= -p "$1"; } 2>/dev/null | grep -Faq "$dir"; }
pids=$(cat "$1"/pids/* 2>/dev/null)
for signal in QUIT KILL; do
  for pid in $pids; do ours "$pid" && kill -$signal "$pid"; done 2>/dev/null
  for pid in $pids; do
    for _ in $(seq 50); do ours "$pid" || break; sleep 0.1; done
  done
done
rm -rf "$1"`

// NewSandbox makes a Sandbox.
func NewSandbox() (*Sandbox, error) {
	dir, err := os.MkdirTemp("", "viewsync-")
	if err != nil {
		return nil, err
	}
	// As root, PostgreSQL runs as another user, who has to get through.
	if err := errors.Join(os.Chmod(dir, 0o711), os.Mkdir(filepath.Join(dir, "pids"), 0o700)); err != nil {
		return nil, err
	}
	sandbox := &Sandbox{Dir: dir, watchdog: exec.CommandContext(context.Background(), "sh", "-c", watch, "sh", dir)}
	sandbox.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Out of reach of Ctrl-C.
	if sandbox.lifeline, err = sandbox.watchdog.StdinPipe(); err != nil {
		return nil, err
	}
	return sandbox, sandbox.watchdog.Start()
}

// Close ends the programs that still run, and removes the folder.
func (s *Sandbox) Close() error { return errors.Join(s.lifeline.Close(), s.watchdog.Wait()) }

// Start starts a command that ends with the Sandbox. One of its arguments has to
// hold the Sandbox's folder: that distinguishes it from another process that got its process id later.
func (s *Sandbox) Start(command *exec.Cmd) error {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Setpgid = true
	if err := command.Start(); err != nil {
		return err
	}
	pid := fmt.Sprint(command.Process.Pid)
	return os.WriteFile(filepath.Join(s.Dir, "pids", pid), []byte(pid+"\n"), 0o600)
}

// serve starts a server with its output in a log, and waits until it answers.
func (s *Sandbox) serve(ctx context.Context, name string, command *exec.Cmd, ask func(context.Context) error) error {
	log, err := s.Log(name)
	if err != nil {
		return err
	}
	command.Stdout, command.Stderr = log, log
	if err := errors.Join(s.Start(command), log.Close()); err != nil {
		return err
	}
	go func() { _ = command.Wait() }()

	var refusal error
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		refusal = ask(ctx)
		return refusal == nil, nil
	})
	if err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s did not start: %w: %s", name, refusal, output)
	}
	return nil
}

// Wrap is Start for a program that a library starts: it returns a script to run in the program's place.
func (s *Sandbox) Wrap(program string) (string, error) {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	path := filepath.Join(s.Dir, filepath.Base(program))
	script := fmt.Sprintf("#!/bin/sh\necho $$ >%s/$$\nexec %s \"$@\"\n", quote(filepath.Join(s.Dir, "pids")), quote(program))
	return path, os.WriteFile(path, []byte(script), 0o700)
}

// Log creates a file in the Sandbox for a program's output.
func (s *Sandbox) Log(name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(s.Dir, name+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(ctx context.Context) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
