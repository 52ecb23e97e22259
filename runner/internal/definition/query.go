package definition

import (
	"maps"
	"slices"
)

var (
	setOperators = []string{"union", "intersect", "except", "minus"}
	// laterClauses end a FROM clause.
	laterClauses = []string{"where", "group", "having", "window", "order", "limit", "offset", "fetch", "connect", "start", "for", ";"}
	joins        = []string{",", "join", "straight_join", "apply"}
	// afterRelation are the words that may follow a relation in FROM, and are not its alias.
	afterRelation = []string{"on", "using", "inner", "left", "right", "full", "cross", "outer", "natural", "with"}
)

// scope has what the names in a query can stand for.
type scope struct {
	// views are those under the one that is being read. Most sources do not give their names.
	views []relation
	// named are the queries of WITH clauses.
	named       map[string]relation
	inputs      []input
	transactSQL bool
}

// input is a relation in a FROM clause.
type input struct {
	alias string
	relation
}

func (s scope) query(tokens []token) (result relation) {
	if at(tokens, 0).is("with") {
		s, tokens = s.with(tokens[1:])
	}
	for i, branch := range split(tokens, setOperators...) {
		if at(branch, 0).is("all", "distinct") {
			branch = branch[1:]
		}
		if i == 0 {
			result = s.branch(branch)
		} else {
			result = result.union(s.branch(branch))
		}
	}
	return result
}

// with reads a WITH clause, and returns the query that follows it.
func (s scope) with(tokens []token) (scope, []token) {
	named := map[string]relation{}
	maps.Copy(named, s.named)
	s.named = named
	for more := true; more; {
		if at(tokens, 0).is("recursive", ",") {
			tokens = tokens[1:]
		}
		header, rest := cut(tokens, "as")
		for at(rest, 0).is("not", "materialized") {
			rest = rest[1:]
		}
		named[at(header, 0).text] = s.query(at(rest, 0).inner).renamed(at(header, 1).inner)
		tokens = from(rest, 1)
		more = at(tokens, 0).is(",")
	}
	return s, tokens
}

func (s scope) branch(tokens []token) (result relation) {
	if first := at(tokens, 0); first.isGroup() {
		return s.query(first.inner)
	} else if !first.is("select") {
		return relation{open: true}
	}
	list, rest := cut(withoutModifiers(tokens[1:]), "from")
	list, _ = cut(list, "where", ";")
	clause, _ := cut(rest, laterClauses...)

	outer := s.inputs
	s.addInputs(clause, list)
	own := s.inputs[len(outer):]
	for _, item := range split(list, ",") {
		if !at(item, len(item)-1).is("*") {
			name, expression := s.nameOf(item)
			result.columns = append(result.columns, column{name, s.kindOf(expression)})
			continue
		}
		for _, each := range own {
			if len(item) == 1 || each.alias == at(item, len(item)-3).text {
				result = result.beside(each.relation)
			}
		}
	}
	return result
}

// withoutModifiers drops DISTINCT ON (a), TOP 5 WITH TIES and the like.
func withoutModifiers(list []token) []token {
	for {
		switch first := at(list, 0); {
		case first.is("on", "top") && !at(list, 1).is(",", ".", "as"):
			list = from(list, 2)
		case first.is("distinct", "all", "unique", "percent", "with", "ties"):
			list = list[1:]
		default:
			return list
		}
	}
}

// nameOf divides an item of a select list.
func (s scope) nameOf(item []token) (name string, expression []token) {
	last := len(item) - 1
	switch {
	case s.transactSQL && at(item, 1).is("="):
		return item[0].text, item[2:]
	case at(item, last).isGroup() || at(item, last-1).class == sign:
		return at(item, last).text, item
	}
	return item[last].text, item[:last]
}

// addInputs reads a FROM clause, for the sake of a select list.
func (s *scope) addInputs(clause, list []token) {
	for _, part := range split(clause, joins...) {
		if at(part, 0).is("lateral", "only") {
			part = part[1:]
		}
		for at(part, 1).is(".") {
			part = part[2:]
		}
		first, rest := at(part, 0), from(part, 1)
		if first.isGroup() && !first.isQuery() {
			s.addInputs(first.inner, list)
			continue
		}
		isFunction := first.isName() && at(rest, 0).isGroup()
		if isFunction {
			rest = rest[1:]
		}
		if at(rest, 0).is("as") {
			rest = rest[1:]
		}
		next := input{alias: first.text, relation: relation{open: true}}
		if alias := at(rest, 0); alias.isName() && !alias.is(afterRelation...) {
			next.alias = alias.text
		}
		switch named, ok := s.named[first.text]; {
		case first.isGroup():
			next.relation = s.query(first.inner).renamed(namesAfter(rest))
		case ok:
			next.relation = named
		case !isFunction:
			next.relation = s.tableOrView(columnsOf(next.alias, list))
		}
		s.inputs = append(slices.Clip(s.inputs), next)
	}
}

// namesAfter returns the list that follows a subquery's alias, if any.
func namesAfter(rest []token) []token {
	if at(rest, 0).is(afterRelation...) {
		return nil
	}
	return at(rest, 1).inner
}

// tableOrView has the generated columns of each view that a relation may be, given some columns that it has.
func (s scope) tableOrView(has []string) relation {
	result := relation{open: true}
	for _, view := range s.views {
		for _, c := range view.columns {
			if c.kind != "" && result.kindOf(c.name) == "" && view.mayHave(has) {
				result.columns = append(result.columns, c)
			}
		}
	}
	return result
}

// columnsOf returns the columns that are qualified with an alias.
func columnsOf(alias string, tokens []token) (found []string) {
	for i, t := range tokens {
		if t.isName() && t.text == alias && at(tokens, i+1).is(".") && at(tokens, i+2).isName() && !at(tokens, i+3).is(".") {
			found = append(found, tokens[i+2].text)
		}
		if t.isGroup() && !t.isQuery() {
			found = append(found, columnsOf(alias, t.inner)...)
		}
	}
	return found
}
