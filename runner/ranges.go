package runner

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/partition"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// meeting is how another connection finds the rows that a sync's own snapshot has.
type meeting struct {
	Host     string         `json:"host"`
	Database string         `json:"database"`
	Relation names.Relation `json:"relation"`
	Moment   string         `json:"moment"`
}

func (s *syncing) share(ctx context.Context) (meeting, error) {
	moment, err := s.snapshot.Share(ctx)
	if err == nil && moment == "" && s.watermark != nil {
		s.seenByAll, err = s.watermarkSoFar(ctx)
	}
	if s.snapshotRefused {
		moment = source.NoSnapshot
	}
	return s.meetingAt(moment), err
}

// watermarkSoFar passes over times in the future, as the mark does.
func (s *syncing) watermarkSoFar(ctx context.Context) (*axis.Span, error) {
	column, now := s.watermark.Column, s.at.UnixMicro()
	span, err := s.extremes(ctx, column, nil, false)
	if err != nil || !axis.IsTime(column) || span.High <= now {
		return span, err
	}
	return s.extremes(ctx, column, &axis.Window{Column: column, Before: new(axis.Round(column, now))}, false)
}

func (s *syncing) meetingAt(moment string) meeting {
	return meeting{Host: s.owner.Host, Database: s.owner.Database, Relation: s.relation, Moment: moment}
}

// join lends work a snapshot on a connection of its own.
func (r *run) join(ctx context.Context, at meeting, where string, columns schema.Columns, work func(source.Snapshot) error) error {
	other, err := openSource(r.plan.Source, r.secrets.Source)
	if err != nil {
		return err
	}
	defer other.Close()
	if host, database := other.Location(); host != at.Host || database != at.Database {
		return fault.New(api.ReasonSecretInvalid, "Secret %q has come to name another database since the run began: run again", r.plan.Source.SecretRef.Name)
	}
	snapshot, err := other.Join(ctx, at.Relation, where, at.Moment)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	described := snapshot.Columns()
	if slices.ContainsFunc(columns, func(column schema.Column) bool { return !slices.Contains(described, column.SourceColumn) }) {
		return source.ColumnsChanged(at.Relation)
	}
	return work(snapshot)
}

// scanRanges reads each range on a connection of its own, the first on the sync's. They share the known hashes and the candidate.
func (s *syncing) scanRanges(ctx context.Context, scanner *scanner, known *rowhash.Set, send sender) (*findings, error) {
	at, err := s.share(ctx)
	if err != nil {
		return nil, err
	}
	var progress sync.Mutex
	advance := func(rows int64) {
		progress.Lock()
		defer progress.Unlock()
		s.advance(rows)
	}

	parts := make([]*findings, s.split.Len())
	group, ctx := errgroup.WithContext(ctx)
	for i := range parts {
		scan := func(snapshot source.Snapshot) (err error) {
			parts[i], err = scanner.scan(ctx, snapshot, s.split.Range(i), known, send, advance)
			return err
		}
		group.Go(func() error {
			if i == 0 {
				return inRange(s.split, i, scan(s.snapshot))
			}
			return inRange(s.split, i, s.join(ctx, at, s.task.Where, s.columns, scan))
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	whole := scanner.newFindings()
	for _, part := range parts {
		s.addRange(whole, part, 0)
	}
	return whole, nil
}

// addRange takes in the next range, whose pod held so many hashes.
func (s *syncing) addRange(whole, part *findings, hashes int64) {
	whole.merge(part)
	from := append([]string{""}, s.split.Shown()...)[len(s.ranges)]
	s.ranges = append(s.ranges, api.RangeResult{From: from, Read: part.Read, Hashes: hashes})
}

// inRange says which range an error is from, if there is one.
func inRange(split partition.Split, i int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("range %d of %d: %w", i+1, split.Len(), err)
}
