package cli

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// OneOf reads a flag's value in any letter case.
func OneOf[T ~string](flag, typed string, choices ...T) (T, error) {
	var all []string
	for _, choice := range choices {
		if strings.EqualFold(strings.TrimSpace(typed), string(choice)) {
			return choice, nil
		}
		all = append(all, string(choice))
	}
	return "", fmt.Errorf("--%s %q is unknown: use one of %s", flag, typed, strings.Join(all, ", "))
}

// Guards reads the values of --allow. It drops repeats, which a SyncRun refuses.
func Guards(allow []string) (guards []api.Guard, err error) {
	for _, typed := range allow {
		guard, err := OneOf("allow", typed, api.GuardAdopt, api.GuardShrink, api.GuardRewind)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(guards, guard) {
			guards = append(guards, guard)
		}
	}
	return guards, nil
}
