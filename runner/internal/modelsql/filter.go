package modelsql

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

var operators = map[string]string{
	"=": "= %s", "!=": "<> %s", "<": "< %s", "<=": "<= %s", ">": "> %s", ">=": ">= %s",
	"in": "IN (%s)", "notIn": "NOT IN (%s)", "isNull": "IS NULL%s", "isNotNull": "IS NOT NULL%s",
}

func (m *Model) where(filters []api.Filter) error {
	conditions := make([]string, len(filters))
	for i, filter := range filters {
		column, err := m.use("where", filter.Column, &m.Use.Filter)
		if err != nil {
			return err
		}
		values := filter.Values
		if filter.Value != nil {
			values = []api.Literal{*filter.Value}
		}
		literals := make([]string, len(values))
		for j, value := range values {
			if literals[j], err = m.literal(column, value); err != nil {
				return fmt.Errorf("where compares %q, which is %s, with %.80s: %w", column.Name, column.Type, value, err)
			}
		}
		conditions[i] = stacked(column) + " " + fmt.Sprintf(operators[filter.Op], strings.Join(literals, ", "))
	}
	m.filter = strings.Join(conditions, " AND ")
	return nil
}

var (
	number = regexp.MustCompile(`^[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?$`)
	// times have, for each kind, the name of its type where a dialect does not set CastsLiterals, and how its values are written.
	times = map[landing.Kind]struct{ name, layout string }{
		landing.Date:      {"DATE", time.DateOnly},
		landing.Time:      {"TIME", "15:04:05.999999"},
		landing.Timestamp: {"DATETIME", "2006-01-02 15:04:05.999999"},
		landing.Instant:   {"TIMESTAMP WITH TIME ZONE", "2006-01-02T15:04:05.999999-07:00"},
	}
	wallLayouts  = []string{time.DateOnly, time.DateTime, "2006-01-02 15:04"}
	typedLayouts = map[landing.Kind][]string{
		landing.Date: {time.DateOnly}, landing.Time: {time.TimeOnly, "15:04"}, landing.Timestamp: wallLayouts,
		landing.Instant: append([]string{time.DateTime + "Z07:00", time.DateTime + " Z07:00", time.DateTime + "Z07"}, wallLayouts...),
	}
)

// literal reads a value as the column's type. An instant without a zone is in UTC.
func (m *Model) literal(column schema.Column, given api.Literal) (string, error) {
	value, quoted := given.Text()
	kind, trimmed := column.Type.Kind, strings.TrimSpace(value)
	switch {
	case kind == landing.JSON || kind == landing.Binary:
		return "", errors.New("such a column takes only isNull and isNotNull")
	case kind == landing.Boolean:
		truth, err := strconv.ParseBool(trimmed)
		if err != nil {
			return "", errors.New("write true or false")
		}
		return strings.ToUpper(strconv.FormatBool(truth)), nil
	case column.Type.IsFloat() && number.MatchString(trimmed) && m.dialect.CastsLiterals:
		return m.cast(trimmed, column.Type), nil
	case column.Type.IsNumber() && number.MatchString(trimmed):
		return trimmed, nil
	case column.Type.IsNumber():
		return "", errors.New("write a number, such as 1000 or 0.5")
	case typedLayouts[kind] == nil && quoted:
		return m.dialect.Text(value), nil
	case typedLayouts[kind] == nil:
		return "", errors.New("YAML has not read it as text, and may have changed it: put quotes around it")
	}
	for _, layout := range typedLayouts[kind] {
		if at, err := time.Parse(layout, strings.Replace(trimmed, "T", " ", 1)); err == nil {
			return m.timeLiteral(at, column.Type), nil
		}
	}
	return "", fmt.Errorf("write it like %s", time.Date(2030, 12, 31, 23, 59, 0, 0, time.UTC).Format(times[kind].layout))
}

func (m *Model) timeLiteral(at time.Time, kind landing.Type) string {
	text := "'" + at.Format(times[kind.Kind].layout) + "'"
	if m.dialect.CastsLiterals {
		return m.cast(text, kind)
	}
	return "CAST(" + text + " AS " + times[kind.Kind].name + ")"
}
