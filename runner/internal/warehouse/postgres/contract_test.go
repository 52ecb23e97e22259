package postgres

import (
	"testing"

	"github.com/viewsync/viewsync/runner/internal/warehouse/warehousetest"
)

func TestContract(t *testing.T) {
	warehousetest.Run(t, func(t *testing.T) warehousetest.Subject {
		return warehousetest.Subject{Warehouse: newDatabase(t).open(), Home: home}
	})
}
