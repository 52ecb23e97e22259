package definition

import (
	"cmp"
	"slices"
	"strings"
)

// functions are called with parentheses, and keywords need none.
var (
	functions = byName(map[Kind]string{
		RowNumber: "row_number rank dense_rank",
		Random: "random random_normal gen_random_uuid gen_random_bytes uuidv4 uuidv7 uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4 " +
			"rand random_bytes uuid uuid_short uuid_v4 uuid_v7 newid crypt_gen_random",
		Clock: "now clock_timestamp statement_timestamp transaction_timestamp timeofday curtime utc_time utc_timestamp " +
			"getdate getutcdate sysdatetime sysutcdatetime sysdatetimeoffset",
	})
	keywords = byName(map[Kind]string{
		RowNumber: "rownum",
		Random:    "sys_guid dbms_random",
		Sequence:  "nextval",
		Clock:     "current_timestamp current_time localtimestamp localtime sysdate systimestamp",
	})
)

func byName(lists map[Kind]string) map[string]Kind {
	kinds := map[string]Kind{}
	for kind, list := range lists {
		for name := range strings.FieldsSeq(list) {
			kinds[name] = kind
		}
	}
	return kinds
}

// kindOf returns the first kind that goes into an expression's value. One that only picks or orders other values does not.
func (s scope) kindOf(expression []token) Kind {
	expression, _ = cut(expression, "order")
	inCondition := false
	for i, t := range expression {
		inCondition = t.is("when") || inCondition && !t.is("then")
		if inCondition || t.isGroup() && at(expression, i-1).is("over", "filter", "keep") {
			continue
		}
		if kind := s.kindAt(expression, i); kind != "" {
			return kind
		}
	}
	return ""
}

func (s scope) kindAt(expression []token, i int) Kind {
	t, next := expression[i], at(expression, i+1)
	switch {
	case t.isQuery():
		return cmp.Or(s.query(t.inner).columns...).kind
	case t.isGroup():
		return s.kindOf(t.inner)
	case !t.isName():
		return ""
	case t.is("next") && next.is("value"):
		return Sequence
	case t.is("unix_timestamp") && next.isGroup() && next.inner == nil:
		return Clock
	case t.class == word && keywords[t.text] != "":
		return keywords[t.text]
	case next.isGroup():
		return functions[t.text]
	case next.is("."):
		return ""
	case at(expression, i-1).is("."):
		return s.kindOfColumn(at(expression, i-2).text, t.text)
	}
	return s.kindOfColumn("", t.text)
}

// kindOfColumn looks in the innermost query first.
func (s scope) kindOfColumn(qualifier, name string) Kind {
	for _, each := range slices.Backward(s.inputs) {
		if kind := each.kindOf(name); each.alias == qualifier && qualifier != "" || qualifier == "" && kind != "" {
			return kind
		}
	}
	return ""
}
