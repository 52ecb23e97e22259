package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/rule"
)

// Notes are what a result has to report beyond its counts and its message.
func Notes(result api.TaskResult) (notes []string) {
	for _, event := range result.Events {
		repeatsMessage := event.Reason == api.ReasonSyncFailed || event.Reason == api.ReasonAuditFailed && strings.Contains(result.Message, event.Message)
		if !repeatsMessage {
			notes = append(notes, fmt.Sprintf("%s %s: %s", event.Type, event.Reason, event.Message))
		}
	}
	if found := result.Evaluation; found != nil {
		notes = append(notes, fmt.Sprintf("Auto would choose %s: %s", found.Auto, found.Why))
	}
	if rows := result.CollapsedRows; rows != nil && *rows > 0 {
		notes = append(notes, fmt.Sprintf("its primaryKey collapses rows across upstreams, and leaves out %d: "+
			"if those are different things, put originColumn into the key", *rows))
	}
	if len(result.Ranges) > 0 {
		sizes := make([]string, len(result.Ranges))
		for i, each := range result.Ranges {
			sizes[i] = strconv.FormatInt(each.Read, 10)
		}
		notes = append(notes, fmt.Sprintf("read in %d ranges, of %s rows", len(sizes), strings.Join(sizes, ", ")))
	}
	justOffered := slices.ContainsFunc(result.Events, func(event api.Event) bool { return event.Reason == api.ReasonWatermarkOffered })
	if result.WatermarkCandidate != "" && !justOffered {
		notes = append(notes, fmt.Sprintf("%q has moved with every change so far: to read only such rows, set mode: Watermark and watermark: {column: %[1]q}",
			result.WatermarkCandidate))
	}
	return append(notes, AuditLines(result.Audits)...)
}

// AuditLines count the rules that passed, and show the figures of all once one has not.
func AuditLines(audits []api.AuditResult) []string {
	rows, passed := [][]string{{"  AUDIT", "RESULT", "SOURCE", "TARGET"}}, 0
	for _, audit := range audits {
		verdict := "failed"
		if audit.Passed {
			verdict, passed = "passed", passed+1
		}
		rows = append(rows, []string{"  " + audit.Name, verdict, cmp.Or(audit.Source, "-"), cmp.Or(audit.Target, "-")})
	}
	summary := fmt.Sprintf("%d of %d audits passed", passed, len(audits))
	switch {
	case passed < len(audits):
		return append([]string{summary}, strings.Split(strings.TrimSuffix(string(Table(rows)), "\n"), "\n")...)
	case slices.ContainsFunc(audits, func(audit api.AuditResult) bool { return audit.Name != rule.RowCount }):
		return []string{summary}
	}
	return nil // Every task has the row count, so it is no news.
}
