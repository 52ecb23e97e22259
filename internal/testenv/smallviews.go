package testenv

import "fmt"

// ChangeSmallViews changes one row of each view of SmallViews.
const ChangeSmallViews = "UPDATE small SET amount = amount + 1 WHERE id = 1"

// SmallViews is PostgreSQL's SQL for the views small_view_0, small_view_1 and so on, each of 100 rows and 6 columns.
func SmallViews(count int) string {
	return fmt.Sprintf(`
		CREATE TABLE small AS SELECT id, 'name ' || id AS name, id %% 7 AS region, (id * 1.25)::numeric(12, 2) AS amount,
			date '2024-01-01' + id AS day, id %% 2 = 0 AS open FROM generate_series(1, 100) id;
		DO $$ BEGIN FOR i IN 0..%d LOOP EXECUTE format('CREATE VIEW small_view_%%s AS TABLE small', i); END LOOP; END $$`, count-1)
}
