package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// ResultTable has a row for what a run did for each task.
func ResultTable(results []api.TaskResult) []byte {
	if slices.ContainsFunc(results, func(result api.TaskResult) bool { return result.Evaluation != nil }) {
		return evaluationTable(results)
	}
	rows := [][]string{{"TASK", "OUTCOME", "MODE", "READ", "INSERTED", "UPDATED", "DELETED", "NEXT", "KEY", "TIME"}}
	for _, result := range results {
		counts := []string{"", "", "", ""}
		if result.Mode != "" && result.Mode != api.ModeView && result.Mode != api.ModeReference {
			for i, count := range []int64{result.Rows.Read, result.Rows.Inserted, result.Rows.Updated, result.Rows.Deleted} {
				counts[i] = strconv.FormatInt(count, 10)
			}
		}
		next := string(result.NextMode)
		if result.Upstreams != nil || result.Columns != nil { // A model reads no source, and chooses its way each time.
			counts[0], next = "", ""
		}
		outcome := string(result.Outcome)
		if result.Skipped != "" {
			outcome = "Unchanged"
		}
		if result.Skipped == api.SkippedRead {
			counts[0] = ""
		}
		took := time.Duration(result.DurationMillis) * time.Millisecond
		rows = append(rows, []string{
			result.Task, outcome, string(result.Mode), counts[0], counts[1], counts[2], counts[3],
			next, strings.Join(result.Key, ","), fmt.Sprintf("%.1fs", took.Seconds()),
		})
	}
	return Table(rows)
}
