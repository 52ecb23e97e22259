package key

import (
	"regexp"
	"strings"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// rank is how likely a column is to be part of a key that lasts, best first.
type rank int

const (
	identifier rank = iota
	// binaryIdentifier is only ever offered, since bytes may as well be a checksum of the row.
	binaryIdentifier
	moment
	plain
	amount
	never
)

const (
	auditDone   = `(?:created|updated|modified|changed|edited|inserted|deleted|loaded|synced|refreshed|ingested)`
	auditVerb   = `(?:create|creation|update|modify|modification|mod|edit|insert|load|sync|refresh|change)`
	auditSuffix = `(?:(?:at|on|by|date|datetime|dt|dttm|time|timestamp|ts|user|byid|byuser|byuserid|byname|userid)(?:utc)?)`
)

var (
	identifierEnding = regexp.MustCompile(`(?:id|key|code|no|num)$`)
	// ordinaryWord has words that end like an identifier by chance.
	ordinaryWord = regexp.MustCompile(`(?:paid|valid|void|annum)$|^(?:over|under)?(?:aid|bid|mid)$|^(?:grid|fluid|liquid|solid|hybrid|casino|turkey)$`)
	// auditName matches a whole name, with its words run together.
	auditName = regexp.MustCompile(`^(?:row|record|sys|system|etl|dw)?(?:` +
		`(?:date|time|dt)?(?:last)?` + auditDone + auditSuffix + `?` + // created_at, UpdatedBy, date_modified
		`|last` + auditVerb + auditSuffix + `?` + // last_update
		`|` + auditVerb + auditSuffix + // create_date
		`|rowversion|xmin|ctid)$`)
	// auditEnding matches a name's last words, as in order_updated_at.
	auditEnding = regexp.MustCompile(` ` + auditDone + ` (?:at|on|by|date|time|datetime|timestamp|ts)(?: id| utc)?$| last (?:update|updated|modified)$`)
)

func isAudit(name string) bool {
	words := names.Words(name)
	return auditName.MatchString(strings.Join(words, "")) || auditEnding.MatchString(strings.Join(words, " "))
}

func isIdentifier(name string) bool {
	words := names.Words(name)
	return len(words) > 0 && identifierEnding.MatchString(words[len(words)-1]) && !ordinaryWord.MatchString(words[len(words)-1])
}

// MayBeWhole reports whether only its values can show whether a column is an amount, so that its Profile needs HasFraction.
func MayBeWhole(column schema.Column) bool {
	return column.Unscaled && (!column.Overridden || column.Type.Kind == landing.Text) && isIdentifier(column.Name)
}

// longestBinaryKey is in bytes. It takes a UUID, as bytes or spelt out, and a SHA-256.
const longestBinaryKey = 36

// LongestKey returns the length that a binary column's landed values may have in a key, or zero for any other column.
func LongestKey(column schema.Column) int {
	switch {
	case typeOf(column).Kind != landing.Binary:
		return 0
	case column.Type.Kind == landing.Text:
		return len(`\x`) + 2*longestBinaryKey
	}
	return longestBinaryKey
}

// typeOf looks through an override to text, since an amount that lands so is still an amount. Bytes that are converted really are text.
func typeOf(column schema.Column) landing.Type {
	if column.Type.Kind == landing.Text && !column.Converted {
		return column.Natural
	}
	return column.Type
}

func rankOf(column schema.Column, profile Profile) rank {
	if profile.HasNull || column.Unhashed || isAudit(column.Name) {
		return never
	}
	named := isIdentifier(column.Name)

	switch kind := typeOf(column); kind.Kind {
	case landing.JSON, landing.Boolean:
		return never
	case landing.Binary:
		if named && !profile.HasLong {
			return binaryIdentifier
		}
		return never
	case landing.Real, landing.Double:
		return amount
	case landing.Decimal:
		if whole := MayBeWhole(column) && !profile.HasFraction; kind.Scale > 0 && !whole {
			return amount
		}
	case landing.Date, landing.Timestamp, landing.Instant:
		if !named {
			return moment
		}
	default:
	}
	if named {
		return identifier
	}
	return plain
}
