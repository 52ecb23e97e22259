package postgres

import (
	"fmt"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
)

// conversions has what an override can ask of the base types of extensions, by their names.
var conversions = map[string]landing.Conversion{
	"geometry": landing.ToWKT, "geography": landing.ToWKT,
	"hstore": landing.ToJSON, "vector": landing.ToJSON, "halfvec": landing.ToJSON,
}

// wellKnownText is as MySQL's lands. ST_AsEWKT would differ for some shapes, and by default both round to 15 digits.
const wellKnownText = `CASE %[2]s.st_srid(%[1]s) WHEN 0 THEN '' ELSE 'SRID=' || %[2]s.st_srid(%[1]s) || ';' END || %[2]s.st_astext(%[1]s, 30)`

// converted returns the expression that gives a column in the form of its conversion. Bytes and vectors come in that form as they are.
func (t pgType) converted(name string) string {
	switch {
	case t.conversion == landing.ToWKT:
		return fmt.Sprintf(wellKnownText, name, names.Quote(t.schema))
	case t.name == "hstore":
		return name + "::json"
	}
	return name
}
