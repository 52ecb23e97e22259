package snowflake

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const runsColumns = `RUN_ID VARCHAR, NAMESPACE VARCHAR, PIPELINE VARCHAR, TASK VARCHAR, ` +
	`SOURCE_RELATION VARCHAR, TARGET_SCHEMA VARCHAR, TARGET_TABLE VARCHAR, MODE VARCHAR, GENERATION NUMBER(19,0), ` +
	`ROWS_READ NUMBER(19,0), ROWS_INSERTED NUMBER(19,0), ROWS_UPDATED NUMBER(19,0), ROWS_DELETED NUMBER(19,0), ` +
	`STARTED_AT TIMESTAMP_LTZ(6), FINISHED_AT TIMESTAMP_LTZ(6)`

type target struct {
	session
	name api.TableName
	// table and stateTable are SQL. Each target has a state table of its own, since an UPDATE locks a whole table.
	table, stateTable string
	// id is part of the name of everything that is kept for the target in the work schema.
	id, token string
	claimed   bool

	// seen is what the last look found.
	seen *sight
	// historyColumns are those of the history, as of the last look at it.
	historyColumns schema.Columns
	// staged names the tables in the work schema that this attempt has made, of which the first few are discarded.
	staged              []string
	discarded           int
	candidate, removals string
	load                warehouse.Load
	script              script
	// mailbox is the staged table of the last order, and notes how many rows it had at the last look.
	mailbox string
	notes   int64
	// applied is the state that was last written in a transaction.
	applied string
}

// sight is a target's state and table, as they are stored.
type sight struct {
	stateText, intentText string
	intent                intent
	// columns is nil if there is no table.
	columns []column
	masked  bool
	rows    int64
}

// Target implements warehouse.Warehouse.
func (w *Warehouse) Target(name api.TableName, task string) warehouse.Target {
	return w.target(name, task)
}

func (w *Warehouse) target(name api.TableName, task string) *target {
	upper := api.TableName{Schema: strings.ToUpper(name.Schema), Table: strings.ToUpper(name.Table)}
	id := idOf(name)
	return &target{
		session: w.session(task), name: upper, id: id, token: rand.Text(),
		table: w.qualified(name.Schema, name.Table), stateTable: w.workObject("STATE_" + id),
	}
}

// idOf takes two digests, since two targets with one state would fence each other off.
func idOf(name api.TableName) string {
	schema, table := strings.ToUpper(name.Schema), strings.ToUpper(name.Table)
	return strings.ToUpper(names.Digest(schema, table) + names.Digest(table, schema, ""))
}

func (t *target) Inspect(ctx context.Context) (warehouse.Found, error) {
	if err := t.look(ctx); err != nil {
		return warehouse.Found{}, t.explain(ctx, err)
	}
	return t.seen.found()
}

func (t *target) look(ctx context.Context) error {
	rows, err := t.records(ctx, "SELECT STATE, INTENT FROM "+t.stateTable)
	if err != nil && !hasCode(err, codeMissing) {
		return err
	}
	now := &sight{}
	if len(rows) > 0 {
		now.stateText, now.intentText = rows[0]["state"], rows[0]["intent"]
	}
	if now.intentText != "" {
		if err := json.Unmarshal([]byte(now.intentText), &now.intent); err != nil {
			return err
		}
	}
	if t.seen != nil && t.seen.stateText == now.stateText && now.intentText == "" && t.seen.intentText == "" {
		return nil // No run has published since the last look.
	}

	if now.columns, now.masked, err = t.describe(ctx, t.table); err == nil && now.columns != nil {
		err = t.one(ctx, "SELECT COUNT(*) FROM "+t.table, &now.rows)
	}
	if err == nil {
		t.seen = now
	}
	return err
}

// describe returns no columns if there is no such table.
func (s session) describe(ctx context.Context, table string) (columns []column, masked bool, err error) {
	rows, err := s.records(ctx, "DESCRIBE TABLE "+table)
	if hasCode(err, codeMissing) {
		return nil, false, nil
	}
	for _, row := range rows {
		columns = append(columns, column{row["name"], defaultLength.ReplaceAllString(row["type"], "$1$2")})
		masked = masked || row["policy name"] != ""
	}
	return columns, masked, err
}

// defaultLength matches a VARCHAR or BINARY that is as long as viewsync makes it, or as Snowflake allows.
var defaultLength = regexp.MustCompile(`^(?:(VARCHAR)\((?:16777216|134217728)\)(?: COLLATE '')?|(BINARY)\((?:8388608|67108864)\))$`)

// fits reports whether the table has exactly these columns and viewsync's own.
func (s *sight) fits(columns schema.Columns) bool {
	wanted := tableColumns(columns)
	return len(wanted) == len(s.columns) && len(without(wanted, s.columns)) == 0
}

func without(some, others []column) []column {
	return slices.DeleteFunc(slices.Clone(some), func(c column) bool { return slices.Contains(others, c) })
}

// found shows the table as it will be once any unfinished change of shape is settled.
func (s *sight) found() (found warehouse.Found, err error) {
	stateText, stray, err := s.settled()
	if err == nil && stateText != "" {
		found.State, err = warehouse.DecodeState(stateText)
	}
	hasOwn := len(without(own, s.columns)) == 0
	// An empty table of ours with no state is from a first load that ended before it published.
	if err != nil || s.columns == nil || found.State == nil && hasOwn && s.rows == 0 {
		return found, err
	}

	// Several landing types share one of Snowflake's, and its names have lost their case. The state has both.
	known := map[string]schema.Column{}
	if found.State != nil {
		for _, source := range found.State.Columns {
			known[landed(source).name] = source
		}
	}
	found.Table = &warehouse.Table{Shape: schema.Shape{}, HasOwnColumns: hasOwn, Rows: s.rows}
	for _, c := range without(s.columns, own) {
		switch source, ok := known[c.name]; {
		case slices.Contains(stray, c.name):
		case ok && (landed(source) == c || landed(source).widensTo(c)): // A run that was killed may have widened it, which changed no value.
			found.Table.Shape[source.Target] = source.Type
		default:
			found.Table.Shape[cmp.Or(source.Target, c.name)] = landing.Type{Kind: landing.Kind(c.kind)}
		}
	}
	return found, nil
}

func (t *target) Claim(ctx context.Context) (warehouse.Found, error) {
	if err := t.claim(ctx); err != nil {
		return warehouse.Found{}, t.explain(ctx, err)
	}
	return t.seen.found()
}

func (t *target) ClaimState(ctx context.Context) (*warehouse.State, error) {
	if err := t.takeToken(ctx); err != nil {
		return nil, t.explain(ctx, err)
	}
	state, err := t.readState(ctx, t.stateTable)
	return state, t.explain(ctx, err)
}

func (t *target) claim(ctx context.Context) error {
	if err := t.takeToken(ctx); err != nil {
		return err
	}
	if err := t.discardEarlierRuns(ctx); err != nil {
		return err
	}
	if err := t.look(ctx); err != nil || t.seen.intentText == "" {
		return err
	}
	return t.settle(ctx)
}

func (t *target) takeToken(ctx context.Context) error {
	take := "UPDATE " + t.stateTable + " SET TOKEN = ?"
	rows, err := t.change(ctx, take, t.token)
	if hasCode(err, codeMissing) {
		if err = t.setUp(ctx); err == nil {
			rows, err = t.change(ctx, take, t.token)
		}
	}
	if err != nil {
		return err
	}
	if rows != 1 {
		return fault.New(api.ReasonDestinationFailed, "its state table has %d rows, and needs one: run DROP TABLE %s, then sync once with allow Adopt",
			rows, t.stateTable)
	}
	t.claimed = true
	t.signOut()
	return nil
}

func (t *target) discardEarlierRuns(ctx context.Context) error {
	tables, err := t.records(ctx, fmt.Sprintf("SHOW TABLES LIKE %s IN SCHEMA %s", literal(t.stagedPrefix()+"%"), t.schema(t.options.WorkSchema)))
	if err != nil || len(tables) == 0 {
		return err
	}
	// If the claim still stands after the listing, none of these is a later run's.
	err = t.confirmClaim(ctx)
	for i := 0; i < len(tables) && err == nil; i++ {
		err = t.discard(ctx, tables[i]["name"], true)
	}
	return err
}

func (t *target) setUp(ctx context.Context) error {
	for _, statement := range []string{
		"CREATE TABLE IF NOT EXISTS " + t.workObject("RUNS") + " (" + runsColumns + ")",
		"CREATE STAGE IF NOT EXISTS " + t.workObject("FILES"),
		// Seeded in one statement, so that it has exactly one row however many runs race.
		fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (TARGET_SCHEMA VARCHAR, TARGET_TABLE VARCHAR, TOKEN VARCHAR, STATE VARCHAR, INTENT VARCHAR) "+
			"AS SELECT %s, %s, '', '', ''", t.stateTable, literal(t.name.Schema), literal(t.name.Table)),
	} {
		if err := t.create(ctx, t.options.WorkSchema, statement); err != nil {
			return err
		}
	}
	return nil
}

// fenced updates the state only while this attempt's token stands.
func (t *target) fenced(ctx context.Context, assignments string, values ...any) error {
	updated, err := t.change(ctx, "UPDATE "+t.stateTable+" SET "+assignments+" WHERE TOKEN = ?", append(values, t.token)...)
	if err == nil && updated != 1 {
		return warehouse.ErrSuperseded
	}
	return err
}

// confirmClaim asks with a write, since a read by this login could be stale.
func (t *target) confirmClaim(ctx context.Context) error { return t.fenced(ctx, "TOKEN = TOKEN") }

func (t *target) Published() key.Rows { return tableRows{t, t.table} }

func (t *target) Staged() key.Rows { return tableRows{t, t.candidate} }

func (t *target) comment() string { return " COMMENT = " + literal(warehouse.Comment(t.task)) }
