package v1alpha1

// Labels and limits of partitioned reads.
const (
	// MaxPartitions is the most ranges that a read can have.
	MaxPartitions = 32
	// RangesLabel marks the Job and the pods that read ranges. A run's own pod does not have it.
	RangesLabel = "viewsync.dev/ranges"
)

// Partitions split a whole read into ranges that are read side by side.
type Partitions struct {
	// count is how many ranges to read at once: pods for Snowflake and PostgreSQL in a cluster,
	// and otherwise connections of one process. 1 turns a default off.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=32
	// +optional
	Count int32 `json:"count,omitempty"`

	// column is the whole-number, date or timestamp column whose values are divided.
	// It defaults to such a column of the key.
	// +optional
	Column Identifier `json:"column,omitempty"`
}

// RangeResult is one range of a partitioned read.
type RangeResult struct {
	// from is the range's lowest value. The first range has none, and takes the NULLs.
	// +optional
	From string `json:"from,omitempty"`

	// read is how many rows it had.
	Read int64 `json:"read"`

	// hashes is how many of the target's row hashes its pod held.
	// +optional
	Hashes int64 `json:"hashes,omitempty"`
}

// Delegation is a read whose ranges a run's pod has left to other pods.
// +kubebuilder:object:generate=false
type Delegation struct {
	// Ticket is what those pods find their order by, in the warehouse.
	Ticket string `json:"ticket"`
	// Bounds lie between the ranges, so there is one fewer of them.
	Bounds []string `json:"bounds"`
}
