package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/test/snowflaketest"
)

// standIn is a process of its own, since it holds the rows, and a child's peak memory is never below its parent's.
type standIn struct {
	command *exec.Cmd
	input   io.WriteCloser
	output  *json.Decoder
	secret  json.RawMessage
}

// tally is what a stand-in has been sent.
type tally struct {
	FirstCopy           time.Time
	Statements, WakeUps int
}

// startStandIn keeps the stage on storage, or in a folder if that is nil.
func startStandIn(ctx context.Context, sandbox *testenv.Sandbox, storage *testenv.S3) (*standIn, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, self, "-stand-in", sandbox.Dir)
	command.Dir, command.Stderr = sandbox.Dir, os.Stderr
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	if err := sandbox.Start(command); err != nil {
		return nil, err
	}
	account := &standIn{command: command, input: input, output: json.NewDecoder(output)}
	if err := json.NewEncoder(input).Encode(storage); err != nil {
		return nil, err
	}
	return account, account.output.Decode(&account.secret)
}

// reset returns the tally so far and starts a new one. From now on each request takes delay longer.
func (s *standIn) reset(delay time.Duration) (sent tally, err error) {
	if err := json.NewEncoder(s.input).Encode(delay); err != nil {
		return sent, err
	}
	return sent, s.output.Decode(&sent)
}

func (s *standIn) stop() error { return errors.Join(s.input.Close(), s.command.Wait()) }

// serveStandIn is the other end of a standIn. It reads where S3 is, and writes its Secret. Then it answers each delay with a tally.
func serveStandIn(ctx context.Context, dir string) (err error) {
	var storage *testenv.S3
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	if err := input.Decode(&storage); err != nil {
		return err
	}
	server, err := snowflaketest.Start(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	if storage != nil {
		if err := server.StageOn(storage); err != nil {
			return err
		}
	}
	takeTally := keepTally(server)
	for err = output.Encode(server.Secret()); err == nil; err = output.Encode(takeTally()) {
		var delay time.Duration
		if err := input.Decode(&delay); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		server.Delay(delay)
	}
	return err
}

func keepTally(server *snowflaketest.Server) (take func() tally) {
	var mutex sync.Mutex
	var sent tally
	server.Intercept(func(statement snowflaketest.Statement) snowflaketest.Fault {
		mutex.Lock()
		defer mutex.Unlock()
		sent.Statements++
		if statement.Wakes() {
			sent.WakeUps++
		}
		if statement.Form == "copy" && sent.FirstCopy.IsZero() {
			sent.FirstCopy = time.Now()
		}
		return snowflaketest.Fault{}
	})
	return func() (taken tally) {
		mutex.Lock()
		defer mutex.Unlock()
		taken, sent = sent, tally{}
		return taken
	}
}
