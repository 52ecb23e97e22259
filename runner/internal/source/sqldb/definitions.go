package sqldb

import "github.com/viewsync/viewsync/internal/names"

// WalkViews returns the SQL of the views under a view, each once and the nearest first.
// under returns those that one view reads, as rows of a schema, a name and the SQL.
func WalkViews(top names.Relation, under func(view names.Relation) ([][]string, error)) (definitions []string, err error) {
	seen := map[names.Relation]bool{top: true}
	for queue := []names.Relation{top}; len(queue) > 0; queue = queue[1:] {
		rows, err := under(queue[0])
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if view := (names.Relation{Schema: row[0], Name: row[1]}); !seen[view] {
				seen[view], queue, definitions = true, append(queue, view), append(definitions, row[2])
			}
		}
	}
	return definitions, nil
}
