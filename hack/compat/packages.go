package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A baseline is apidiff's export data, in a file under api/ that has the package's own path and this suffix.
const exportSuffix = ".export"

func output(ctx context.Context, dir, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Stderr = dir, &stderr
	text, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", filepath.Base(program), strings.Join(args, " "), err, &stderr)
	}
	return string(text), nil
}

// pinPackages writes a baseline for each package that another module could import.
func pinPackages(ctx context.Context, apidiff, source, release string) error {
	listed, err := output(ctx, source, "go", "list", "-f", `{{if and .GoFiles (ne .Name "main")}}.{{slice .ImportPath (len .Module.Path)}}{{end}}`, "./...")
	if err != nil {
		return err
	}
	for name := range strings.FieldsSeq(listed) {
		if slices.Contains(strings.Split(name, "/"), "internal") {
			continue
		}
		file, err := filepath.Abs(filepath.Join(release, "api", name+exportSuffix))
		if err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
			return err
		}
		if _, err := output(ctx, source, apidiff, "-w", file, name); err != nil {
			return err
		}
		if err := blankFolders(ctx, source, file); err != nil {
			return err
		}
	}
	return nil
}

// blankFolders takes this machine's folders out of the file names in export data. That has offsets, so each keeps its length.
func blankFolders(ctx context.Context, source, file string) error {
	folders, err := output(ctx, source, "go", "env", "GOMODCACHE", "GOROOT", "GOCACHE", "GOMOD")
	if err != nil {
		return err
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	for line := range strings.Lines(folders) {
		folder := strings.TrimSuffix(strings.TrimSpace(line), "/go.mod")
		data = bytes.ReplaceAll(data, []byte(folder+"/"), []byte(strings.Repeat("_", len(folder))+"/"))
	}
	return os.WriteFile(file, data, 0o600)
}

func packageChanges(ctx context.Context, apidiff, release, source string) (changes []string, err error) {
	baselines, err := filepath.Abs(filepath.Join(release, "api"))
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(os.DirFS(baselines), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimSuffix(file, exportSuffix)
		report, err := output(ctx, source, apidiff, "-incompatible", path.Join(baselines, file), "./"+name)
		for line := range strings.Lines(report) {
			changes = append(changes, name+": "+strings.TrimSpace(strings.TrimPrefix(line, "- ")))
		}
		return err
	})
	return changes, err
}
