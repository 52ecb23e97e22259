package sqltemplate

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"
)

const (
	// maxRendered is as much as Snowflake takes for a statement.
	maxRendered = 1 << 20
	// maxSteps bounds a template's time and memory. A step is one word or piece of text in one round of a loop.
	maxSteps = 500_000
)

// These take about as long as a step.
const (
	bytesMadePerStep     = 128
	bytesEscapedPerStep  = 8
	bytesComparedPerStep = 16 << 10
	variablesPerStep     = 100
)

var (
	errTooLong     = errors.New("sql comes to over 1 MiB: narrow its patterns")
	errTooMuchWork = fmt.Errorf("sql takes over %d steps to fill in: shorten its ranges, or nest fewer of them", maxSteps)
)

// meter counts a template's work, since nothing can stop one from outside.
type meter struct {
	steps int
	// longest is the most bytes that any value has had.
	longest int
}

func (m *meter) spend(steps int) error {
	if m.steps += steps; m.steps > maxSteps {
		return errTooMuchWork
	}
	return nil
}

// watchLoops puts a call at the start of each range's body that pays for the round.
func (m *meter) watchLoops(parsed *template.Template, found *walker) error {
	round := template.FuncMap{"round": func(nodes int) (string, error) {
		return "", m.spend(nodes * (1 + m.longest/bytesComparedPerStep + found.variables/variablesPerStep))
	}}
	parsed.Funcs(round)
	for _, each := range found.loops {
		call, err := parse.Parse("round", fmt.Sprintf("{{ round %d }}", each.nodes), "", "", round)
		if err != nil {
			return err
		}
		each.body.Nodes = append(call["round"].Root.Nodes, each.body.Nodes...)
	}
	return nil
}

// functions has viewsync's own, and replaces each of Go's that can make text.
func (m *meter) functions(refs func(string) []string, vars map[string]string) template.FuncMap {
	metered := func(produce func(...any) string, bytesPerStep int) any {
		return func(args ...any) (string, error) {
			return m.produce(sizeOf(args...), bytesPerStep, func() string { return produce(args...) })
		}
	}
	upstreams := func(name string) (list, error) {
		all := list(refs(name))
		return all, m.spend(sizeOf(all) / bytesMadePerStep)
	}
	return template.FuncMap{
		"refs": upstreams,
		"ref": func(name string) (string, error) {
			return m.produce(0, bytesMadePerStep, func() string { return refs(name)[0] })
		},
		"var": func(name string) (string, error) {
			return m.produce(0, bytesMadePerStep, func() string { return vars[name] })
		},
		"join": func(separator string, parts list) (string, error) {
			return m.produce(sizeOf(parts)+len(parts)*len(separator), bytesMadePerStep, func() string { return strings.Join(parts, separator) })
		},
		"printf": func(format string, args ...any) (string, error) {
			if err := m.spend(len(format) / bytesEscapedPerStep); err != nil {
				return "", err
			}
			return m.produce(formattedSize(format, args), bytesMadePerStep, func() string { return fmt.Sprintf(format, args...) })
		},
		"print":    metered(fmt.Sprint, bytesMadePerStep),
		"println":  metered(fmt.Sprintln, bytesMadePerStep),
		"html":     metered(template.HTMLEscaper, bytesEscapedPerStep),
		"js":       metered(template.JSEscaper, bytesEscapedPerStep),
		"urlquery": metered(template.URLQueryEscaper, bytesEscapedPerStep),
	}
}

// produce makes a text only if its size, of which expected is a generous guess, is near enough to the limit to try.
func (m *meter) produce(expected, bytesPerStep int, produce func() string) (string, error) {
	if expected > 4*maxRendered {
		return "", errTooLong
	}
	text := produce()
	if len(text) > maxRendered {
		return "", errTooLong
	}
	m.longest = max(m.longest, len(text))
	return text, m.spend(len(text) / bytesPerStep)
}

// sizeOf is about how long values are as text.
func sizeOf(values ...any) (size int) {
	for _, value := range values {
		switch value := value.(type) {
		case string:
			size += len(value)
		case list:
			for _, each := range value {
				size += len(each) + 1
			}
		}
	}
	return size
}

var (
	// verb matches all between a % and its letter, and width a width or a precision in that. A * takes one from the arguments.
	verb  = regexp.MustCompile(`%(?:[-+# .*\d]|\[[^\]]*\])*`)
	width = regexp.MustCompile(`\d+|\*`)
)

// formattedSize supposes that each verb prints the largest argument, which it can by its index, and pads each item of a list.
func formattedSize(format string, args []any) int {
	const longestNumber = 700 // A complex one, with every digit.
	largest, items, star := longestNumber, 1, 0
	for _, arg := range args {
		largest = max(largest, sizeOf(arg))
		switch arg := arg.(type) {
		case list:
			items = max(items, len(arg))
		case int:
			star = min(max(star, arg, -arg), maxRendered)
		case byte:
			star = max(star, int(arg))
		}
	}
	size := len(format) + sizeOf(args...)
	for _, each := range verb.FindAllString(format, -1) {
		size += largest
		for _, digits := range width.FindAllString(each, -1) {
			padding, _ := strconv.Atoi(digits) // One that is too large comes as the largest.
			if digits == "*" {
				padding = star
			}
			size += min(padding, maxRendered) * items
		}
	}
	return size
}
