package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner"
)

const (
	pipelineFile = "pipeline.yaml"
	secretFile   = "secret.yaml"
)

type initFlags struct {
	name, dir, username, passwordFile, caFile string
	matches                                   []string
}

func newInitCommand() *cobra.Command {
	var flags initFlags
	command := &cobra.Command{
		Use:   "init CONNECTION",
		Short: "Write a Pipeline and its Secret for a database",
		Long: "Sign in to a database, and write " + pipelineFile + ", which syncs each view that the login can read into DuckDB, and " + secretFile + ".\n" +
			"With - for CONNECTION it is read from standard input, and so stays out of the shell's history. No file is overwritten.",
		Example: "  viewsync init 'postgres://reader:password@db.example.com/shop'\n" +
			"  viewsync init 'jdbc:oracle:thin:@//db.example.com:1521/shop' --username reader --password-file - --match 'reporting.*'",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one connection string, in quotes: viewsync init 'postgres://user:password@host:5432/database'")
			}
			return initialize(command, flags, args[0])
		},
	}
	command.Flags().StringVar(&flags.name, "name", "", "the Pipeline's name (default: the database's)")
	command.Flags().StringVar(&flags.dir, "dir", ".", "the folder to write to")
	command.Flags().StringVar(&flags.username, "username", "", "the user, if the connection string has none")
	command.Flags().StringVar(&flags.passwordFile, "password-file", "", "a file with the password as it is, or - for standard input")
	command.Flags().StringVar(&flags.caFile, "ca-file", "", "a file with the certificate of the server's CA")
	addMatchFlag(command, &flags.matches)
	return command
}

// secret returns the Secret's data.
func (f initFlags) secret(connection string, stdin io.Reader) (map[string][]byte, error) {
	data := map[string][]byte{"url": []byte(connection)}
	paths := map[string]string{"password": f.passwordFile, "ca.crt": f.caFile}
	if connection == "-" {
		paths["url"] = connection
	}
	if f.username != "" {
		data["username"] = []byte(f.username)
	}
	for key, path := range paths {
		var err error
		switch {
		case path == "":
			continue
		case path != "-":
			data[key], err = os.ReadFile(path)
		case stdin == nil:
			err = errors.New("only one value can come from standard input: put the other in a file")
		default:
			data[key], err = io.ReadAll(stdin)
			stdin = nil
		}
		if err != nil {
			return nil, err
		}
		data[key] = bytes.TrimRight(bytes.TrimPrefix(data[key], []byte("\uFEFF")), "\r\n")
	}
	return data, nil
}

func initialize(command *cobra.Command, flags initFlags, connection string) error {
	pipelinePath, secretPath := filepath.Join(flags.dir, pipelineFile), filepath.Join(flags.dir, secretFile)
	for _, path := range []string{pipelinePath, secretPath} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists: move it, or write elsewhere with --dir", path)
		}
	}
	if valid := names.Resource(flags.name); valid != flags.name {
		return fmt.Errorf("--name %q cannot name a Pipeline: use lower-case letters, digits and dashes, as in %s", flags.name, cmp.Or(valid, "shop"))
	}
	patterns, err := patternsOf(flags.matches)
	if err != nil {
		return err
	}
	secret, err := flags.secret(connection, command.InOrStdin())
	if err != nil {
		return err
	}

	listing, err := runner.List(command.Context(), api.Source{SecretRef: api.SecretKeyRef{Name: secretFile, Key: "url"}}, secret, patterns)
	if err != nil {
		return failure{fmt.Errorf("nothing was written: %w", err)}
	}
	noteOnlyInternal(command, listing)
	own := inOwnDatabase(listing)
	if len(flags.matches) == 0 {
		listing = own
	}
	starter, err := newStarter(cmp.Or(flags.name, names.Resource(own.Database), "source"), listing.Relations, len(flags.matches) > 0)
	if err == nil {
		err = errors.Join(os.MkdirAll(flags.dir, 0o750), writeNew(secretPath, starter.secret(secret), 0o600))
	}
	if err == nil {
		err = writeNew(pipelinePath, starter.pipeline(), 0o644)
	}
	if err != nil {
		return failure{err}
	}
	_, err = fmt.Fprintf(command.OutOrStdout(), "wrote %s, which syncs %s\nwrote %s, which holds the password: keep it out of Git\n\n"+
		"next: viewsync run -f %[1]s -f %[3]s\n", pipelinePath, starter.summary(), secretPath)
	return err
}

// inOwnDatabase narrows a server whose schemas are databases to the one that the connection string names.
func inOwnDatabase(listing runner.Listing) runner.Listing {
	own := slices.DeleteFunc(slices.Clone(listing.Relations), func(relation runner.Relation) bool { return !relation.Unqualified })
	if listing.Database != "" || len(own) == 0 {
		return listing
	}
	first, _ := names.ParseRelation(own[0].Name) // A listing's names can be read back.
	return runner.Listing{Database: first.Schema, Relations: own}
}

func writeNew(path string, content []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
