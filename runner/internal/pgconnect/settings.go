package pgconnect

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	// serverSwitch matches -c name=value and --name=value in the value of options.
	serverSwitch = regexp.MustCompile(`(?s)(?:^|\s+)(?:-c\s*|--)([\w.-]+)=((?:[^\s\\]|\\.)*)`)
	// plusAsSpace matches -c where Java and Python have written the spaces around it as +. Any other + may be meant, as in UTC+3.
	plusAsSpace = regexp.MustCompile(`(?:^|\+)-c\+`)
)

// settingsIn returns, by their names in lower case, the settings in a connection's start-up parameters.
func settingsIn(startUp map[string]string) map[string]string {
	settings := map[string]string{}
	for _, match := range serverSwitch.FindAllStringSubmatch(startUp["options"], -1) {
		settings[switchName(match[1])] = unescape(match[2])
	}
	for name, value := range startUp { // The server applies these after options.
		settings[strings.ToLower(name)] = value
	}
	return settings
}

func switchName(name string) string { return strings.ReplaceAll(strings.ToLower(name), "-", "_") }

// decidesRows is true of the path, and of an application's own settings such as app.tenant.
func decidesRows(name string) bool { return name == "search_path" || strings.Contains(name, ".") }

// Setting returns the value that the connection string gives one of the server's settings, which is named in lower case.
func (s *Server) Setting(name string) string { return s.settings[name] }

// SetPerTransaction stops sending, at sign-in, the settings by which views choose their rows: a pooler would refuse them there, or drop them.
// It returns the query that each transaction then has to run, which is empty if there are none.
func (s *Server) SetPerTransaction() string {
	startUp := s.config.RuntimeParams
	maps.DeleteFunc(startUp, func(name, _ string) bool { return decidesRows(strings.ToLower(name)) })
	startUp["options"] = serverSwitch.ReplaceAllStringFunc(startUp["options"], func(each string) string {
		if decidesRows(switchName(serverSwitch.FindStringSubmatch(each)[1])) {
			return ""
		}
		return each
	})
	if strings.TrimSpace(startUp["options"]) == "" {
		delete(startUp, "options")
	}

	var calls []string
	for _, name := range slices.Sorted(maps.Keys(s.settings)) {
		if decidesRows(name) {
			calls = append(calls, fmt.Sprintf("pg_catalog.set_config(%s, %s, true)", literal(name), literal(s.settings[name])))
		}
	}
	if calls == nil {
		return ""
	}
	return "SELECT " + strings.Join(calls, ", ")
}

// literal means the same whatever standard_conforming_strings says.
func literal(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + "'"
}
