package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/test/snowflaketest"
)

const snowflakeManifest = `
{apiVersion: v1, kind: Secret, metadata: {name: bench}, stringData: {url: %q}}
---
{apiVersion: v1, kind: Secret, metadata: {name: loader}, data: %s}
---
{apiVersion: viewsync.dev/v1alpha1, kind: Pipeline, metadata: {name: bench}, spec: {source: {secretRef: {name: bench}},
  destination: {schema: bench, snowflake: {secretRef: {name: loader}, database: RAW, warehouse: SMALL}}, views: [{name: public.%s, %s}]}}
`

// upload is a first load into the stand-in, by way of a stage on S3. Its memory is that of the whole run. Its time is the
// runner's side: read, encode, encrypt and upload. From the COPY on it is Snowflake's work, of which the stand-in says nothing.
func (s *subject) upload(ctx context.Context, settings string) step {
	return s.eachProgram(func(viewsync program) error { return s.timeUpload(ctx, viewsync, settings) })
}

func (s *subject) timeUpload(ctx context.Context, viewsync program, settings string) (err error) {
	sandbox, err := testenv.NewSandbox()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sandbox.Close()) }()
	storage, err := testenv.StartS3(ctx, sandbox, snowflaketest.Bucket)
	if err != nil {
		return err
	}
	account, err := startStandIn(ctx, sandbox, storage)
	if err != nil {
		return err
	}

	var output bytes.Buffer
	command := exec.CommandContext(ctx, viewsync.path, "run", "-f", "-", "-o", "json")
	command.Stdin = strings.NewReader(fmt.Sprintf(snowflakeManifest, s.url, account.secret, s.name, settings))
	command.Stdout, command.Stderr, command.Env = &output, os.Stderr, append(os.Environ(), "SSL_CERT_FILE="+storage.CertificateFile)
	start := time.Now()
	runErr := command.Run()
	firstCopy, stopErr := account.stop()
	var result api.TaskResult
	if err := errors.Join(runErr, stopErr, json.NewDecoder(bytes.NewReader(output.Bytes())).Decode(&result)); err != nil {
		return fmt.Errorf("%s: %w: %s", viewsync.label(upload), err, &output)
	}
	s.record(viewsync.label(upload), firstCopy.Sub(start), command)
	return s.checkWork(viewsync.label(upload), result, api.ModeFull, 1000)
}

// standIn is a process of its own, since it holds the rows, and a child's peak memory is never below its parent's.
type standIn struct {
	command *exec.Cmd
	input   io.WriteCloser
	output  *json.Decoder
	secret  json.RawMessage
}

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

func (s *standIn) stop() (firstCopy time.Time, err error) {
	err = errors.Join(s.input.Close(), s.output.Decode(&firstCopy), s.command.Wait())
	return firstCopy, err
}

// serveStandIn is the other end of a standIn. It reads where S3 is, and writes its Secret. Once its input ends, it writes the time of the first COPY.
func serveStandIn(ctx context.Context, dir string) (err error) {
	var storage testenv.S3
	if err := json.NewDecoder(os.Stdin).Decode(&storage); err != nil {
		return err
	}
	server, err := snowflaketest.Start(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	var firstCopy atomic.Pointer[time.Time]
	server.Intercept(func(statement snowflaketest.Statement) snowflaketest.Fault {
		if statement.Form == "copy" {
			firstCopy.CompareAndSwap(nil, new(time.Now()))
		}
		return snowflaketest.Fault{}
	})
	output := json.NewEncoder(os.Stdout)
	if err := errors.Join(server.StageOn(&storage), output.Encode(server.Secret())); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	return output.Encode(firstCopy.Load())
}

// prepareSnowflake has only the load into Snowflake.
func prepareSnowflake(ctx context.Context, b *bench, rows int) ([]step, []line, error) {
	source, err := startPostgres(ctx, b.sandbox)
	if err != nil {
		return nil, nil, err
	}
	orders, err := source.addOrders(ctx, rows)
	s := b.subject(orders)
	return []step{s.floor(floor), s.upload(ctx, defaults)}, []line{{name: floor}, {upload, floor, []target{megabytes(uploadMB)}}}, err
}
