package v1alpha1

// SkipUnchanged ends a run as soon as it has proof that the target would not change.
type SkipUnchanged struct {
	// enabled, true by default, lets one task do without the skipping that defaults asks for.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// reconcileEvery is how often a run reads the view and runs the audits whatever the proof says. It defaults to 24h.
	// +optional
	ReconcileEvery Duration `json:"reconcileEvery,omitempty"`
}

// SkipPlan is a SkipUnchanged that is enabled.
// +kubebuilder:object:generate=false
type SkipPlan struct {
	ReconcileEvery Duration `json:"reconcileEvery"`
}

// Skipped says from which step on a run was skipped.
// +kubebuilder:validation:Enum=Read;Write
type Skipped string

// The steps that can be skipped.
const (
	// SkippedRead says that the view was not evaluated.
	SkippedRead Skipped = "Read"
	// SkippedWrite says that it was read, and found the same.
	SkippedWrite Skipped = "Write"
)
