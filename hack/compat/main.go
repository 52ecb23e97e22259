// Command compat fails if an exported Go package or a CRD has changed in a way that breaks a pinned release's users.
// Run it in the repository's folder. With -pin, it writes a release's baseline from that release's source.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/viewsync/viewsync/internal/testenv"
)

const (
	releasesDir  = "test/release/testdata"
	crdsDir      = "config/crd/bases"
	acceptedFile = "accepted.txt"
)

func main() {
	pinInto := flag.String("pin", "", "write the baseline into this folder of "+releasesDir)
	source := flag.String("source", ".", "with -pin, the release's source")
	flag.Parse()
	if err := run(context.Background(), *pinInto, *source); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, pinInto, source string) error {
	apidiff, err := testenv.Tool(ctx, "apidiff")
	if err != nil {
		return err
	}
	if pinInto != "" {
		release := filepath.Join(releasesDir, pinInto)
		return errors.Join(pinPackages(ctx, apidiff, source, release), os.CopyFS(filepath.Join(release, "crds"), os.DirFS(filepath.Join(source, crdsDir))))
	}
	releases, err := os.ReadDir(releasesDir)
	for _, release := range releases {
		err = errors.Join(err, check(ctx, apidiff, filepath.Join(releasesDir, release.Name())))
	}
	return err
}

func check(ctx context.Context, apidiff, release string) error {
	inPackages, packagesErr := packageChanges(ctx, apidiff, release, ".")
	inCRDs, crdsErr := crdChanges(filepath.Join(release, "crds"), crdsDir)
	path := filepath.Join(release, acceptedFile)
	accepted, acceptedErr := os.ReadFile(path)
	if err := errors.Join(packagesErr, crdsErr, acceptedErr); err != nil {
		return err
	}
	return judge(slices.Concat(inPackages, inCRDs), string(accepted), path)
}

// judge wants each change to be a line of the accepted file, and each of its lines to be a change.
func judge(changes []string, acceptedText, path string) error {
	accepted := slices.DeleteFunc(strings.Split(acceptedText, "\n"), func(line string) bool { return line == "" || strings.HasPrefix(line, "#") })
	var err error
	if breaking := without(changes, accepted); len(breaking) > 0 {
		err = fmt.Errorf("these changes may break a release's users. Undo each, or if it breaks nobody, add its line and the reason to %s:\n%s",
			path, strings.Join(breaking, "\n"))
	}
	if unused := without(accepted, changes); len(unused) > 0 {
		err = errors.Join(err, fmt.Errorf("these lines match no change: remove them from %s:\n%s", path, strings.Join(unused, "\n")))
	}
	return err
}

func without[T comparable](items, others []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(others, item) })
}
