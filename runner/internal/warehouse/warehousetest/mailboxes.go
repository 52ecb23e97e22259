package warehousetest

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

const order = `it's an "order" \ of any text`

func (s suite) mailboxes() {
	if s.warehouse.Upload == nil {
		require.False(s, s.target().TakesUploads())
		return
	}
	s.collectFull()
	s.collectMerge()
	s.supersededOrder()
}

func (s suite) order() (*sqlcore.Target, *sqlcore.Mailbox) {
	s.Helper()
	target := s.claim()
	mailbox, err := target.Order(s.Context(), []byte(order))
	require.NoError(s, err)
	return target, mailbox
}

// upload does what a range's pod does before it delivers.
func (s suite) upload(mailbox *sqlcore.Mailbox, added, removed table) *sqlcore.Courier {
	s.Helper()
	courier := s.target().Courier(mailbox.Ticket())
	got, err := courier.Order(s.Context())
	require.NoError(s, err)
	require.Equal(s, order, string(got))
	require.NoError(s, courier.UploadRows(s.Context(), added.columns, s.batches(added)))
	require.NoError(s, courier.UploadRemovals(s.Context(), removed.hashes()))
	return courier
}

func (s suite) deliver(mailbox *sqlcore.Mailbox, index int, added, removed table) {
	s.Helper()
	courier := s.upload(mailbox, added, removed)
	require.NoError(s, courier.Deliver(s.Context(), index, []byte(`"done"`)))
	courier.CleanUp(s.Context())
}

func (s suite) deliveries(mailbox *sqlcore.Mailbox) []sqlcore.Delivery {
	s.Helper()
	deliveries, err := mailbox.Deliveries(s.Context())
	require.NoError(s, err)
	slices.SortFunc(deliveries, func(a, b sqlcore.Delivery) int { return a.Range - b.Range })
	return deliveries
}

func (s suite) collectFull() {
	target, mailbox := s.order()
	require.Empty(s, s.deliveries(mailbox))
	s.deliver(mailbox, 0, pairs("1|1", "2|1"), pairs())
	s.upload(mailbox, pairs("8|8"), pairs()).CleanUp(s.Context()) // It is never delivered.
	s.deliver(mailbox, 1, pairs("3|1"), pairs())
	s.deliver(mailbox, 2, pairs(), pairs())
	s.deliver(mailbox, 3, pairs("9|9"), pairs()) // It is not picked.

	deliveries := s.deliveries(mailbox)
	require.Len(s, deliveries, 4)
	require.JSONEq(s, `"done"`, string(deliveries[0].Report))
	require.Empty(s, s.deliveries(mailbox), "none is new")

	staged, err := mailbox.Collect(s.Context(), rowsOf(1, pairColumns, true), deliveries[:3])
	require.NoError(s, err)
	require.NoError(s, s.commit(sqlcore.Part{Target: target, Change: sqlcore.Change{State: stateOf(1, pairColumns, 3), Staged: staged}}))
	s.requireHolds(1, pairs("1|1", "2|1", "3|1"))
}

func (s suite) collectMerge() {
	target, mailbox := s.order()
	s.deliver(mailbox, 0, pairs("1|2"), pairs("1|1"))
	s.deliver(mailbox, 1, pairs(), pairs("3|1"))
	staged, err := mailbox.Collect(s.Context(), rowsOf(2, pairColumns, false), s.deliveries(mailbox))
	require.NoError(s, err)
	require.EqualValues(s, 2, staged.Removed)
	require.NoError(s, s.commit(sqlcore.Part{Target: target, Change: sqlcore.Change{State: stateOf(2, pairColumns, 2), Staged: staged}}))
	s.requireHolds(2, pairs("1|2", "2|1"))
}

func (s suite) supersededOrder() {
	_, mailbox := s.order()
	late := s.upload(mailbox, pairs("7|7"), pairs())
	s.claim()

	require.ErrorContains(s, late.Deliver(s.Context(), 0, []byte("{}")), "a later one has claimed")
	late.CleanUp(s.Context())
	_, err := s.target().Courier(mailbox.Ticket()).Order(s.Context())
	require.ErrorContains(s, err, "a later one has claimed")
	_, err = mailbox.Deliveries(s.Context())
	require.ErrorIs(s, err, warehouse.ErrSuperseded)
	require.Empty(s, s.inWorkSchema("staged_").listed())
}
