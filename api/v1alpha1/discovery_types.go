package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// DiscoveryTask is the name under which a List run has its one task and its result. No ViewTask can have it.
	DiscoveryTask = "(discover)"
	// MaxDiscovered is the most relations that a Pipeline's patterns may match.
	MaxDiscovered = 500
)

// NamePattern is schema.name or name, in which * stands for any text and ? for one character. Letter case is ignored.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=520
type NamePattern string

// Discover picks relations by their names. Of several that pick one, the first gives it its target, schema and labels.
type Discover struct {
	// match picks tables and views, as in "reporting.v_*". Without a schema it
	// picks among those that the login can name without one.
	Match NamePattern `json:"match"`

	// except leaves out some of what match picks, as in "*_old". Without a schema it applies in any.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Except []NamePattern `json:"except,omitempty"`

	// target is each table's name in the warehouse, as in "{schema}_{name}". {schema} and {name} are
	// those of the relation, spelt as the destination's naming has it. It defaults to the relation's name.
	// +optional
	Target Identifier `json:"target,omitempty"`

	// schema is where the tables land, as in "raw_{schema}", if not where the Pipeline's others do. It is filled in as target is.
	// +optional
	Schema Identifier `json:"schema,omitempty"`

	// labels are given to each task, for a model to pick them with a selector such as holds=orders. A value is filled in as target is.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
}

// ListedRelation is a relation that a Pipeline's discover matched.
type ListedRelation struct {
	// name is schema.name, in the source's spelling.
	Name string `json:"name"`

	// unqualified says that the login can name it without its schema.
	// +optional
	Unqualified bool `json:"unqualified,omitempty"`
}

// DiscoveryStatus is what List runs have found.
type DiscoveryStatus struct {
	// relations are those that the last successful listing matched, oldest first.
	// +listType=atomic
	// +optional
	Relations []ListedRelation `json:"relations,omitempty"`

	// vanished were matched once, and are gone from the source. Their tables stay in the
	// warehouse, and go stale. One leaves this list when it is back, or no longer matches.
	// +listType=atomic
	// +optional
	Vanished []ListedRelation `json:"vanished,omitempty"`

	// onlyInternal are the patterns for which that listing had only the server's own relations, an extension's, or the parts of a table.
	// +listType=atomic
	// +optional
	OnlyInternal []NamePattern `json:"onlyInternal,omitempty"`

	// lastAttempt is the last List run that started.
	// +optional
	LastAttempt *Attempt `json:"lastAttempt,omitempty"`

	// lastSkipTime is when a List run was last cancelled before it started.
	// +optional
	LastSkipTime *metav1.Time `json:"lastSkipTime,omitempty"`

	// observedRunTime is when the last List run that this status reflects ended.
	// +optional
	ObservedRunTime *metav1.MicroTime `json:"observedRunTime,omitempty"`
}
