package postgres

// A view is stored as a tree of nodes that names every table, function and type by its OID, built-in ones too.
// Its text is internal to PostgreSQL, so this file accepts only the nodes that it knows.

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// plainNodes compute a value from their children alone, or from a function or a table whose OID they name. Some have had two names.
var plainNodes = strings.Fields(`
	QUERY RTE RANGETBLENTRY RTEPERMISSIONINFO ALIAS FROMEXPR RANGETBLREF JOINEXPR TARGETENTRY RANGETBLFUNCTION
	SORTGROUPCLAUSE GROUPINGSET GROUPINGFUNC WINDOWCLAUSE COMMONTABLEEXPR SETOPERATIONSTMT SUBLINK PARAM
	VAR CONST OPEXPR DISTINCTEXPR NULLIFEXPR SCALARARRAYOPEXPR BOOLEXPR FUNCEXPR NAMEDARGEXPR AGGREF WINDOWFUNC
	RELABELTYPE COERCEVIAIO ARRAYCOERCEEXPR COERCETODOMAIN COLLATE COLLATEEXPR FIELDSELECT SUBSCRIPTINGREF
	CASE CASEEXPR WHEN CASEWHEN CASETESTEXPR ARRAY ARRAYEXPR ROW ROWEXPR COALESCE COALESCEEXPR MINMAX MINMAXEXPR NULLTEST BOOLEANTEST`)

// whatNodesAre describes the usual nodes that are not plain.
var whatNodesAre = map[string]string{
	"SQLVALUEFUNCTION":  "a value such as current_date or current_user",
	"TABLESAMPLECLAUSE": "TABLESAMPLE",
	"ROWMARKCLAUSE":     "FOR UPDATE or FOR SHARE",
}

var (
	// escaped is a sign within a name, which must not be taken for one of the tree's.
	escaped      = regexp.MustCompile(`(?s)\\.`)
	nodeName     = regexp.MustCompile(`\{(\w+)`)
	relationID   = regexp.MustCompile(`:relid (\d+)`)
	functionID   = regexp.MustCompile(`:(?:funcid|opfuncid|aggfnoid|winfnoid) (\d+)`)
	operatorID   = regexp.MustCompile(`:(?:opno|eqop|sortop) (\d+)`)
	typeID       = regexp.MustCompile(`:(?:vartype|consttype|resulttype|funcresulttype|opresulttype|row_typeid) (\d+)`)
	parsedTypeID = regexp.MustCompile(`:resulttype (\d+) :resultcollid \d+ :coerceformat`)
	systemColumn = regexp.MustCompile(`:varattno -`)
)

// treeUses is what some query trees name.
type treeUses struct {
	relations, functions, operators, types oids
	// parsedTypes are those that a cast makes from text.
	parsedTypes oids
}

type oids []uint32

// array returns them as a literal for oid[].
func (o oids) array() string {
	all := make([]string, len(o))
	for i, oid := range o {
		all[i] = strconv.FormatUint(uint64(oid), 10)
	}
	return "{" + strings.Join(all, ",") + "}"
}

func (o *oids) add(text string) {
	oid, err := strconv.ParseUint(text, 10, 32)
	if err == nil && oid != 0 && !slices.Contains(*o, uint32(oid)) {
		*o = append(*o, uint32(oid))
	}
}

// add takes in a tree. It returns what the tree uses that cannot be vouched for, if anything.
func (u *treeUses) add(tree string) (unknown string) {
	tree = escaped.ReplaceAllLiteralString(tree, "_")
	for _, node := range nodeName.FindAllStringSubmatch(tree, -1) {
		if what, isUsual := whatNodesAre[node[1]]; isUsual {
			return what
		}
		if !slices.Contains(plainNodes, node[1]) {
			return "SQL that viewsync cannot vouch for (" + node[1] + ")"
		}
	}
	if systemColumn.MatchString(tree) {
		return "a system column such as xmax"
	}
	for pattern, into := range map[*regexp.Regexp]*oids{
		relationID: &u.relations, functionID: &u.functions, operatorID: &u.operators, typeID: &u.types, parsedTypeID: &u.parsedTypes,
	} {
		for _, match := range pattern.FindAllStringSubmatch(tree, -1) {
			into.add(match[1])
		}
	}
	return ""
}
