package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// encoding is what a connection string says about text. A session is always in utf8mb4, which has the characters of every other set.
type encoding struct {
	// collation is one of utf8mb4's, if the string names one.
	collation string
	// byteOption names the option, if any, with which an application can keep UTF-8 in columns that the server takes for latin1.
	byteOption string
}

var (
	encodingOptions = []string{
		"charset", "characterset", "defaultcharacterset", "encoding", "characterencoding", "charactersetclient", "charactersetconnection",
		"charactersetresults", "collation", "connectioncollation", "collationconnection",
	}
	byteSets      = []string{"latin1", "latin1_swedish_ci", "iso-8859-1", "iso8859_1", "cp1252", "binary"}
	utf8Collation = regexp.MustCompile(`^utf8(?:mb[34])?(_\w+)$`)
	// anyCollation tells one from a character set, since Node's charset takes either.
	anyCollation = regexp.MustCompile(`_(?:ci|cs|bin)$`)
)

func isAboutEncoding(option source.Option) bool {
	alone := source.Options{option}
	alone.Take(encodingOptions...)
	return len(alone) == 0
}

func readEncoding(options source.Options) (e encoding, err error) {
	for _, option := range options {
		if !isAboutEncoding(option) {
			continue
		}
		value, _, _ := strings.Cut(strings.ToLower(strings.Trim(option.Value, `'" `)), ",") // The Go driver takes a list.
		switch match := utf8Collation.FindStringSubmatch(value); {
		case match != nil:
			e.collation = "utf8mb4" + match[1]
		case slices.Contains(byteSets, value) || value == "null" && strings.EqualFold(option.Name, "character_set_results"):
			e.byteOption = option.Name
		case anyCollation.MatchString(value):
			return e, fmt.Errorf("its option %s names a collation of a character set that lacks most characters; name one of utf8mb4, or remove it", option.Name)
		}
	}
	return e, nil
}

// setCollation keeps the session's collation if the relation can be read under it, and else takes the one that a view was made under.
// A view's literals keep theirs, while DATE_FORMAT and its like take the reader's, and the server refuses to compare the two.
func (d *dialect) setCollation(ctx context.Context, session *sqldb.Session, relation names.Relation, under *lineage) error {
	candidates := []string{d.collation}
	for _, view := range under.views {
		if strings.HasPrefix(view.collation, "utf8mb4_") && !slices.Contains(candidates, view.collation) {
			candidates = append(candidates, view.collation)
		}
	}
	for {
		if err := session.Exec(ctx, "SET collation_connection = ?", candidates[0]); err != nil || len(candidates) == 1 {
			return err
		}
		if _, err := session.Query(ctx, withoutRunning(d.touch(sqldb.Request{Relation: relation}))); !hasCode(err, collationMixes...) {
			return err
		}
		candidates = candidates[1:]
	}
}

// refuseMislabelled is the Check of a text column under a byteOption. With right text that option changes nothing, and so is no fault.
func (d *dialect) refuseMislabelled(column sqldb.Column) func(raw []byte) error {
	cure := fmt.Sprintf("select CONVERT(BINARY CONVERT(%s USING latin1) USING utf8mb4) in a view", quote(column.Name))
	if column.Conversion == landing.ToUTF8 {
		cure = fmt.Sprintf("set columns: [{name: %q, type: utf8}], or select CONVERT(BINARY %s USING utf8mb4) in a view", column.Name, quote(column.Name))
	}
	return func(raw []byte) error {
		if !isMislabelled(raw) {
			return nil
		}
		return fault.New(api.ReasonValueRejected, "column %q holds UTF-8 that the server takes for latin1, and option %s in Secret %q cannot be honoured, "+
			"since text is read as utf8mb4: %s. To land it as other clients see it, remove the option", column.Name, d.byteOption, d.secret, cure)
	}
}

// isMislabelled reports whether text, put back into MySQL's latin1, is UTF-8 and more than ASCII.
func isMislabelled(text []byte) bool {
	if utf8.RuneCount(text) == len(text) {
		return false
	}
	stored := make([]byte, 0, len(text))
	for _, r := range string(text) {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if r <= 0xff { // MySQL fills the five gaps of that code page.
			b, ok = byte(r), true
		}
		if !ok {
			return false
		}
		stored = append(stored, b)
	}
	return utf8.Valid(stored)
}
