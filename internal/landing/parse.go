package landing

import (
	"regexp"
	"strconv"
	"strings"
)

// synonyms are the names that viewsync and the warehouses have for each kind.
var synonyms = map[Kind]string{
	Boolean: "boolean,bool", SmallInt: "smallint,tinyint,utinyint", Integer: "integer,int,usmallint", BigInt: "bigint,uinteger",
	Real: "real,float", Double: "double,double precision", Decimal: "decimal,numeric,number,hugeint,ubigint",
	Text: "text,varchar,string,char", JSON: "json,jsonb,variant,object,array", Binary: "binary,blob", Date: "date", Time: "time",
	Timestamp: "timestamp,timestamp_ntz,datetime,timestamp_s,timestamp_ms,timestamp_ns",
	Instant:   "timestamptz,timestamp_ltz,timestamp_tz,timestamp with time zone",
}

var sized = regexp.MustCompile(`^([a-z_ ]+?) ?(?:\( ?(\d+) ?(?:, ?(\d+) ?)?\))?(?: collate .*)?$`)

// Parse returns the type that is most like one of a warehouse's. One like none keeps its name as its Kind.
func Parse(name string) Type {
	name = strings.ToLower(strings.Join(strings.Fields(name), " "))
	match := sized.FindStringSubmatch(name)
	for kind, known := range synonyms {
		if match == nil || !strings.Contains(","+known+",", ","+match[1]+",") {
			continue
		}
		if kind != Decimal {
			return Type{Kind: kind}
		}
		decimal := Type{Kind: Decimal, Precision: MaxPrecision}
		if match[2] != "" {
			decimal.Precision, _ = strconv.Atoi(match[2])
			decimal.Scale, _ = strconv.Atoi(match[3]) // Zero if it is left out.
		}
		return decimal
	}
	return Type{Kind: Kind(name)}
}
