package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheBaselineTableMarksWhatIsOverFivePercentSlower(t *testing.T) {
	b := &bench{times: map[string][]time.Duration{
		floor: {50 * time.Second}, peerFull: {time.Second},
		full: {104 * time.Second}, baselineOf(full): {100 * time.Second},
		changed: {106 * time.Second}, baselineOf(changed): {100 * time.Second},
	}}
	table := b.baselineTable([]line{{name: floor}, {name: full, floor: floor}, {name: changed, floor: floor}, {name: peerFull, floor: floor}})
	require.Contains(t, table, "| Full | 2.08 (2.08 to 2.08), 0 MB | 2.00 (2.00 to 2.00), 0 MB | +4.0% | no |\n")
	require.Contains(t, table, "| +6.0% | **yes** |\n")
	require.NotContains(t, table, peerFull)
}

func TestASlowSpellOfTheMachineIsNoSlowdown(t *testing.T) {
	// The spell begins between the two runs of the second round.
	b := &bench{times: map[string][]time.Duration{
		full:             {10 * time.Second, 20 * time.Second, 20 * time.Second},
		baselineOf(full): {10 * time.Second, 10 * time.Second, 20 * time.Second},
	}}
	require.Zero(t, b.slowdown(full))
}
