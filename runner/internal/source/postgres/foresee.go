package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/source"
)

var (
	readsOwnSetting = regexp.MustCompile(`(?i)\bcurrent_setting\s*\(\s*'(\w+(?:\.\w+)+)'`)
	makesTable      = regexp.MustCompile(`(?i)\bcreate\s+(?:(?:local|global)\s+)?temp(?:orary)?\s+table\b`)
)

// foresee warns of what would fail only once rows are read. It goes by the text of functions, so it cannot be sure.
func (s *snapshot) foresee(ctx context.Context) error {
	var doubts []string
	_, err := s.source.attempt(ctx, func() error {
		all, err := s.source.usageOf(ctx, s.relation)
		if err != nil {
			return err
		}
		doubts = all.doubts()
		unset, err := s.source.unsetSettings(ctx, all)
		doubts = append(doubts, unset...)
		return err
	})
	for _, doubt := range doubts {
		warning := source.Warning{Reason: api.ReasonSourceWarned, Message: fmt.Sprintf("a read of %s may fail or lack rows, since %s", s.relation, doubt)}
		if !slices.Contains(s.warnings, warning) {
			s.warnings = append(s.warnings, warning)
		}
	}
	return err
}

func (u *usage) doubts() (doubts []string) {
	for _, each := range u.objects {
		if grants := each.grants(false); grants != nil && each.namedIn != "" {
			doubts = append(doubts, fmt.Sprintf("function %s seems to use %s, which %s may not: run %s", each.namedIn, each.Relation, each.role, strings.Join(grants, "; ")))
		}
		if each.catalog == functions && makesTable.MatchString(comment.ReplaceAllString(each.code, " ")) {
			doubts = append(doubts, fmt.Sprintf("function %s seems to make a temporary table, and %s", each.sql(), onlyReads))
		}
	}
	for _, each := range u.offPath {
		doubts = append(doubts, aboutPath(each))
	}
	return doubts
}

func (s *Source) unsetSettings(ctx context.Context, all *usage) (doubts []string, err error) {
	for _, each := range all.objects {
		for _, read := range readsOwnSetting.FindAllStringSubmatch(each.code, -1) {
			rows, err := s.query(ctx, "SELECT current_setting($1, true)", read[1])
			if err != nil {
				return nil, err
			}
			if rows[0][0] == "" && !hasWord(each.settings, read[1]) {
				doubts = append(doubts, fmt.Sprintf("it uses the setting %s, which has no value: %s", read[1], s.howToSet(read[1])))
			}
		}
	}
	return doubts, nil
}
