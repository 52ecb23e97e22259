package testenv

import (
	"context"
	"testing"
)

// emptyDatabase ends the other sessions, and undoes all that lives in a schema or in the database's settings.
const emptyDatabase = `DO $$ DECLARE each name; BEGIN
	PERFORM pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid();
	FOR each IN SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)' LOOP
		EXECUTE format('DROP SCHEMA %I CASCADE', each);
	END LOOP;
	CREATE SCHEMA public;
	GRANT USAGE ON SCHEMA public TO PUBLIC;
	EXECUTE format('ALTER DATABASE %I RESET ALL', current_database());
END $$`

// NewDatabase creates an empty database for one test, and returns its name.
func (p *Postgres) NewDatabase(t testing.TB, options string) string {
	t.Helper()
	name := NewName()
	if err := p.Exec(t.Context(), "postgres", "CREATE DATABASE "+name+" "+options); err != nil {
		t.Fatal(err)
	}
	return name
}

// BorrowDatabase is a cheaper NewDatabase, for a test that leaves the system catalogs and the database's own grants alone.
// When the test ends, the database is emptied for the next one.
func (p *Postgres) BorrowDatabase(t testing.TB) (name string) {
	t.Helper()
	select {
	case name = <-p.spareDatabases:
	default:
		name = p.NewDatabase(t, "")
	}
	t.Cleanup(func() {
		// One that cannot be emptied, as when it has more objects than a transaction can lock, is not used again.
		if p.Exec(context.Background(), name, emptyDatabase) != nil {
			return
		}
		select {
		case p.spareDatabases <- name:
		default:
		}
	})
	return name
}
