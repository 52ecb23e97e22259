package release_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	subcommandLine = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
	cobraFlagLine  = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)(?: (\w+))?  .*?(\(default .*\))?$`)
	// Go's flag package has no short names, which the empty group stands for.
	goFlagLines = regexp.MustCompile(`(?m)^  ()(-[\w-]+)(?: (\w+))?\n.*?(\(default .*\))?$`)
)

// TestFlags holds each command's flags to their names, types and defaults.
func TestFlags(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		flags := map[string]string{}
		for commands := []string{"viewsync", "viewsync job", "manager", "kubectl-viewsync"}; len(commands) > 0; commands = commands[1:] {
			command, words := commands[0], strings.Fields(commands[0])
			out := runProgram(t, t.TempDir(), "", words[0], append(words[1:], "--help")...)
			require.Zero(t, out.code, out.stderr)

			matches := append(cobraFlagLine.FindAllStringSubmatch(out.stdout, -1), goFlagLines.FindAllStringSubmatch(out.stderr, -1)...)
			require.NotEmpty(t, matches, command)
			for _, match := range matches {
				short, long, kind, preset := match[1], match[2], match[3], match[4]
				flags[command+" "+long] = strings.TrimSpace(kind + " " + preset)
				if short != "" {
					flags[command+" "+short] = long
				}
			}
			_, subcommands, _ := strings.Cut(out.stdout, "Available Commands:")
			for _, match := range subcommandLine.FindAllStringSubmatch(subcommands, -1) {
				if match[1] != "help" && match[1] != "completion" { // Cobra's own.
					commands = append(commands, command+" "+match[1])
				}
			}
		}
		r.requireKept(t, "flags.json", flags)
	})
}

// TestCommands holds exit codes, and the JSON of the commands other than run.
func TestCommands(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		s := &shop{t: t, release: r, database: postgres.NewDatabase(t, ""), warehouse: newDuckDBFile(t)}
		for command, want := range map[string]int{"run": 1, "check": 1, "graph": 0, "run --task missing": 2, "run --action Nothing": 2, "run --nothing": 2} {
			require.Equal(t, want, s.viewsync(strings.Fields(command)...).code, "%s, on a source without its views", command)
		}
		for command, want := range map[string]int{
			"viewsync --version": 0, "viewsync nothing": 2, "viewsync run -f missing.yaml": 2, "viewsync job --plan missing.json --report report": 2,
			"manager --version": 0, "manager": 1, "manager --nothing": 2, "kubectl-viewsync --version": 0, "kubectl-viewsync --nothing": 1,
		} {
			words := strings.Fields(command)
			require.Equal(t, want, runProgram(t, t.TempDir(), "", words[0], words[1:]...).code, command)
		}

		printed := map[string]any{"failure": byField(t, "task", s.viewsync("run", "--task", "orders", "-o", "json").stdout)}
		s.changeSource(1)
		printed["list"] = byField(t, "name", s.succeed("list"))
		printed["check"] = decodeLines[any](t, s.succeed("check", "--task", "kinds"))
		s.succeed("run", "--task", "kinds")
		printed["query"] = decodeLines[any](t, s.succeed("query", "SELECT * EXCLUDE (_vs_written_at) FROM kinds ORDER BY id"))
		printed["runs"] = decodeLines[any](t, s.succeed("query", "SELECT * EXCLUDE (run_id, started_at, finished_at) FROM _viewsync.runs WHERE task = 'shop-kinds'"))
		r.requireKept(t, "commands.json", printed)
	})
}
