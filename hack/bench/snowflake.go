package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/viewsync/viewsync/test/snowflaketest"
)

const snowflakeManifest = `
{apiVersion: v1, kind: Secret, metadata: {name: bench}, stringData: {url: %q}}
---
{apiVersion: v1, kind: Secret, metadata: {name: loader}, data: %s}
---
{apiVersion: viewsync.dev/v1alpha1, kind: Pipeline, metadata: {name: bench}, spec: {source: {secretRef: {name: bench}},
  destination: {schema: bench, snowflake: {secretRef: {name: loader}, database: RAW, warehouse: SMALL}}, views: [{name: public.%s}]}}
`

// upload times the runner's side of a Full load: read, encode and upload. What follows is Snowflake's
// work, of which the stand-in says nothing, so the run is ended once its files have been counted.
func (s *subject) upload(ctx context.Context) step {
	return s.eachProgram(func(viewsync program) error { return s.timeUpload(ctx, viewsync) })
}

func (s *subject) timeUpload(ctx context.Context, viewsync program) (err error) {
	dir, err := os.MkdirTemp(s.sandbox.Dir, "snowflake-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	server, err := snowflaketest.Start(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	secret, err := json.Marshal(server.Secret())
	if err != nil {
		return err
	}

	took, start := make(chan time.Duration, 1), time.Now()
	server.Intercept(func(statement snowflaketest.Statement) snowflaketest.Fault {
		if statement.Form == "copy" {
			elapsed := time.Since(start)
			staged, err := server.Peek(ctx, "main", "SELECT sum(num_rows)::VARCHAR FROM parquet_file_metadata('"+server.StageDir+"/*/*')")
			if err == nil && *staged[0][0] == strconv.Itoa(s.rows) {
				took <- elapsed
			}
		}
		return snowflaketest.Fault{EndLoginBefore: statement.Form == "copy"}
	})
	command := exec.CommandContext(ctx, viewsync.path, "run", "-f", "-")
	command.Stdin = strings.NewReader(fmt.Sprintf(snowflakeManifest, s.url, secret, s.name))
	output, _ := command.CombinedOutput() // It fails at the COPY.
	if len(took) == 0 {
		return fmt.Errorf("%s: not every row reached the stage: %s", viewsync.label(upload), output)
	}
	s.record(viewsync.label(upload), <-took, command)
	return nil
}
