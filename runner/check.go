package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/partition"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/watermark"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	Passed Verdict = "ok"
	Warned Verdict = "warning"
	Failed Verdict = "failed"
)

// Finding is the result of one check.
type Finding struct {
	// Subject is "source", "destination" or a task's name.
	Subject string  `json:"subject"`
	Verdict Verdict `json:"verdict"`
	Message string  `json:"message"`
	// Columns says what each of a task's columns lands as.
	Columns []string `json:"columns,omitempty"`
	// Grants are the statements that would mend it, and GrantsIn is where to run them: "source" or "destination".
	Grants   []string `json:"grants,omitempty"`
	GrantsIn string   `json:"grantsIn,omitempty"`
}

// The ends of a Pipeline.
const (
	sourceEnd      = "source"
	destinationEnd = "destination"
)

// Check tests both ends of a plan before a first run. It reads no row, and leaves nothing behind.
func Check(ctx context.Context, plan api.Plan, secrets Secrets) ([]Finding, error) {
	c := &checker{run: &run{plan: plan, secrets: secrets}}
	if c.source, c.sourceErr = openSource(plan.Source, secrets.Source); c.sourceErr == nil {
		defer c.source.Close()
	}
	c.checkSource(ctx)
	c.warehouse, c.warehouseErr = openToCheck(ctx, plan, secrets)
	c.checkDestination(ctx)
	for _, task := range plan.Tasks {
		if task.Model != nil || task.Reference != nil {
			c.checkDerived(ctx, task)
		} else if c.sourceErr != nil {
			c.add(task.Name, Warned, "not checked, since the source cannot be reached")
		} else if err := c.checkTask(ctx, task); err != nil {
			c.fail(task.Name, sourceEnd, err)
		}
	}
	if c.warehouseErr != nil {
		return c.findings, ctx.Err()
	}
	return c.findings, errors.Join(ctx.Err(), c.warehouse.Close())
}

type checker struct {
	*run
	findings []Finding
}

func (c *checker) add(subject string, verdict Verdict, format string, args ...any) *Finding {
	c.findings = append(c.findings, Finding{Subject: subject, Verdict: verdict, Message: fmt.Sprintf(format, args...)})
	return &c.findings[len(c.findings)-1]
}

func (c *checker) fail(subject, end string, err error) {
	finding := c.add(subject, Failed, "%v", err)
	if finding.Grants = fault.Grants(err); finding.Grants != nil {
		finding.GrantsIn = end
	}
}

func (c *checker) checkSource(ctx context.Context) {
	var warnings []string
	if errors.Is(c.sourceErr, errNoSource) {
		return
	}
	if c.sourceErr == nil {
		warnings, c.sourceErr = c.source.Check(ctx)
	}
	if c.sourceErr != nil {
		c.fail(sourceEnd, sourceEnd, c.sourceErr)
		return
	}
	if host, database := c.source.Location(); database == "" {
		c.add(sourceEnd, Passed, "signed in to %s", host)
	} else {
		c.add(sourceEnd, Passed, "signed in to database %s at %s", database, host)
	}
	for _, warning := range warnings {
		c.add(sourceEnd, Warned, "%s", warning)
	}
}

func (c *checker) checkDestination(ctx context.Context) {
	if c.warehouseErr != nil {
		c.fail(destinationEnd, destinationEnd, c.warehouseErr)
		return
	}
	isWork := map[string]bool{workSchema(c.plan): true}
	for _, task := range c.plan.Tasks {
		if task.Reference == nil {
			isWork[task.Target.Schema] = false
		}
	}
	for _, name := range slices.Sorted(maps.Keys(isWork)) {
		if err := c.warehouse.CheckSchema(ctx, name, isWork[name]); err != nil {
			c.fail(destinationEnd, destinationEnd, err)
		} else {
			c.add(destinationEnd, Passed, "can write to schema %s", name)
		}
	}
}

func (c *checker) checkDerived(ctx context.Context, task api.TaskPlan) {
	switch {
	case c.warehouseErr != nil:
		c.add(task.Name, Warned, "not checked, since the destination cannot be reached")
	case task.Model != nil:
		c.checkModel(ctx, task)
	default:
		if found, err := resolveReference(ctx, c.warehouse.Engine(task.Name), *task.Reference); err != nil {
			c.fail(task.Name, destinationEnd, err)
		} else {
			c.add(task.Name, Passed, "refers to %s", found)
		}
	}
}

// checkModel runs no SQL of the model's.
func (c *checker) checkModel(ctx context.Context, task api.TaskPlan) {
	m := &modeling{attempt: &attempt{run: c.run, task: task, engine: c.warehouse.Engine(task.Name)}}
	err := m.findUpstreams(ctx)
	if err == nil {
		_, err = m.compile()
	}
	switch {
	case fault.Reason(err) == api.ReasonUpstreamNotLoaded:
		c.add(task.Name, Passed, "its upstreams are known; its columns are checked once they have run")
	case err != nil:
		c.fail(task.Name, destinationEnd, err)
	case m.compiled == nil:
		c.add(task.Name, Passed, "its upstreams are there; the warehouse judges its sql when it runs")
	default:
		c.add(task.Name, Passed, "fits its upstreams, and has %d columns", len(m.compiled.Columns))
	}
}

// checkTask returns an error about the source. It reports those about the target itself.
func (c *checker) checkTask(ctx context.Context, task api.TaskPlan) error {
	relation, owner, err := (&attempt{run: c.run, task: task}).resolve(ctx)
	if err != nil {
		return err
	}
	snapshot, err := c.source.Open(ctx, relation, task.Where)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	columns, err := schema.Select(snapshot.Columns(), task, c.plan.Destination.Naming)
	if err != nil {
		return err
	}
	if err := snapshot.Probe(ctx, columns); err != nil {
		return err
	}
	for _, warning := range snapshot.Warnings() {
		c.add(task.Name, Warned, "%s", warning.Message)
	}
	if c.warehouseErr != nil {
		c.add(task.Name, Warned, "can read %s; its target was not checked", relation)
		return nil
	}
	if err := c.checkTarget(ctx, task, owner, columns, snapshot); err != nil {
		c.fail(task.Name, destinationEnd, err)
	}
	return nil
}

func (c *checker) checkTarget(ctx context.Context, task api.TaskPlan, owner warehouse.Owner, columns schema.Columns, snapshot source.Snapshot) error {
	table := c.warehouse.Target(task.Target, task.Name)
	found, err := table.Inspect(ctx)
	if err != nil {
		return fmt.Errorf("cannot use %s: %w", task.Target, err)
	}
	if why := foreignness(found, owner); why != "" {
		return adoptRefusal(task.Target, why, found.Table, columns)
	}
	evolution, err := evolve(found, owner, snapshot.Columns(), columns, task)
	if err != nil {
		return err
	}
	columns = evolution.Read
	landing, err := c.warehouse.Landing(columns)
	if err != nil {
		return err
	}
	var keys key.State
	target := "does not exist yet"
	if found.Table != nil {
		keys, target = found.State.Keys, fmt.Sprintf("has %d rows from this task", found.Table.Rows)
	}
	if _, err := key.Choose(keys, task, snapshot.Keys(), columns); err != nil && task.Mode != api.ModeFull {
		return err
	}
	if task.History != nil {
		if _, err := inspectHistory(ctx, table, task, found.State != nil && found.State.HasHistory); err != nil {
			return err
		}
	}
	if err := c.checkColumnsNamed(task, columns); err != nil {
		return err
	}
	if evolution.Changes != nil {
		c.add(task.Name, Warned, "the next run will report: %s", names.List(evolution.Changes))
	}

	finding := c.add(task.Name, Passed, "can read %s; %s %s", owner.Relation, task.Target, target)
	var unscaled []string
	for i, column := range columns {
		finding.Columns = append(finding.Columns, fmt.Sprintf("%s %s -> %s", column.Name, column.SourceType, landing[i]))
		if column.Unscaled && !column.Overridden {
			unscaled = append(unscaled, column.Name)
		}
	}
	if unscaled != nil {
		c.add(task.Name, Warned, "no scale is declared for %s, so values are rounded to 18 fraction digits, and over 20 whole digits fail: "+
			"if that matters, set columns[].type", names.List(unscaled))
	}
	return nil
}

// checkColumnsNamed holds the audits, the partitions and the watermark against the columns. It runs no query, since one may read every row.
func (c *checker) checkColumnsNamed(task api.TaskPlan, columns schema.Columns) error {
	auditor, err := audit.New(task, columns)
	if err != nil {
		return err
	}
	for _, message := range auditor.Broken() {
		c.add(task.Name, Warned, "%s", message)
	}
	if _, err = partition.Candidates(task, columns, nil); err == nil && task.Mode == api.ModeWatermark {
		_, err = watermark.Settle(task, columns)
	}
	return err
}
