// Package sqltemplate reads the sql of a model, which is a Go template.
package sqltemplate

import (
	"errors"
	"fmt"
	"strings"
	"text/template"
	"text/template/parse"
)

// Call is a use of ref, refs or var.
type Call struct {
	Function, Argument string
}

// list is what refs gives. Printed as it is, it would be no SQL.
type list []string

const printedList = "\x00a list\x00"

func (list) String() string { return printedList }

// parseSQL returns a template that calls no other, with what a walk of it has found.
func parseSQL(sql string, functions template.FuncMap) (*template.Template, *walker, error) {
	parsed, err := template.New("sql").Option("missingkey=error").Funcs(functions).Parse(sql)
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf(`%s: write an upstream as {{ ref "name" }}`, strings.TrimPrefix(err.Error(), "template: "))
	case len(parsed.Templates()) > 1:
		return nil, nil, errors.New("sql defines a template: make a model of that part")
	}
	w := &walker{}
	w.walk(parsed.Root)
	return parsed, w, w.err
}

// Calls lists what a template asks for, without running it: the manager must not be kept busy by a user's loop.
func Calls(sql string) ([]Call, error) {
	_, found, err := parseSQL(sql, new(meter).functions(nil, nil))
	if err != nil {
		return nil, err
	}
	return found.calls, nil
}

type walker struct {
	calls []Call
	loops []loop
	// nodes and variables count those so far.
	nodes, variables int
	err              error
}

// loop is a range, with how many nodes its body has.
type loop struct {
	body  *parse.ListNode
	nodes int
}

func (w *walker) walk(node parse.Node) {
	w.nodes++
	switch node := node.(type) {
	case *parse.ListNode:
		if node != nil {
			for _, each := range node.Nodes {
				w.walk(each)
			}
		}
	case *parse.ActionNode:
		w.walk(node.Pipe)
	case *parse.IfNode:
		w.branch(node.BranchNode)
	case *parse.WithNode:
		w.branch(node.BranchNode)
	case *parse.RangeNode:
		before := w.nodes
		w.branch(node.BranchNode)
		w.loops = append(w.loops, loop{body: node.List, nodes: w.nodes - before})
	case *parse.ChainNode:
		w.walk(node.Node)
	case *parse.TemplateNode:
		w.err = errors.New("sql calls a template: make a model of that part")
	case *parse.PipeNode:
		w.variables += len(node.Decl)
		for _, command := range node.Cmds {
			w.command(command.Args)
		}
	}
}

func (w *walker) branch(node parse.BranchNode) {
	w.walk(node.Pipe)
	w.walk(node.List)
	w.walk(node.ElseList)
}

func (w *walker) command(words []parse.Node) {
	for i, word := range words {
		w.walk(word)
		function, ok := word.(*parse.IdentifierNode)
		if !ok || function.Ident != "ref" && function.Ident != "refs" && function.Ident != "var" {
			continue
		}
		if argument, ok := words[len(words)-1].(*parse.StringNode); ok && i == 0 && len(words) == 2 {
			w.calls = append(w.calls, Call{Function: function.Ident, Argument: argument.Text})
		} else {
			w.err = fmt.Errorf(`%s takes one name in double quotes, as in {{ %[1]s "orders" }}`, function.Ident)
		}
	}
}

// Render runs a template, within limits. refs gives the names, as SQL, for an argument.
func Render(sql string, refs func(string) []string, vars map[string]string) (string, error) {
	work := &meter{}
	parsed, found, err := parseSQL(sql, work.functions(refs, vars))
	if err == nil {
		err = work.watchLoops(parsed, found)
	}
	if err != nil {
		return "", err
	}
	var text bounded
	switch err := parsed.Execute(&text, map[string]string{}); {
	case errors.Is(err, errTooMuchWork): // Where it ran out says nothing, and may be in what watchLoops has added.
		return "", errTooMuchWork
	case err != nil:
		return "", err
	case strings.Contains(text.String(), printedList):
		return "", errors.New(`refs gives a list: range over it, or join it, as in {{ refs "orders_*" | join " union all select * from " }}`)
	}
	return text.String(), nil
}

type bounded struct{ strings.Builder }

func (b *bounded) Write(p []byte) (int, error) {
	if b.Len()+len(p) > maxRendered {
		return 0, errTooLong
	}
	return b.Builder.Write(p)
}
