package task

import (
	"context"

	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/scrub"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// scrubbed keeps secrets out of the result that a change stores in the warehouse, to which the commit adds the audits'.
func scrubbed(change sqlcore.Change, scrubber scrub.Scrubber) sqlcore.Change {
	change.State.LastRun.Result = scrubber.Result(change.State.LastRun.Result)
	if change.Auditor != nil {
		change.Auditor = scrubbedAuditor{change.Auditor, scrubber}
	}
	return change
}

type scrubbedAuditor struct {
	auditor  sqlcore.Auditor
	scrubber scrub.Scrubber
}

func (s scrubbedAuditor) Judge(ctx context.Context, table audit.Target) (audit.Verdict, error) {
	verdict, err := s.auditor.Judge(ctx, table)
	verdict.Results = s.scrubber.Audits(verdict.Results)
	return verdict, err
}
