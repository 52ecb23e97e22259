package source

import (
	"fmt"
	"slices"
)

// Refusal stands for options that would change the rows, or who reads them, and that cannot be honoured.
type Refusal struct {
	// Names and Harmless are in lower case without punctuation. Harmless are the values that ask for what is done anyway.
	Names, Harmless []string
	// Why ends the message, and has the fix.
	Why string
}

// Refuse fails on the first option that a Refusal stands for, and removes those that are harmless.
func (o *Options) Refuse(refusals []Refusal) error {
	for _, refusal := range refusals {
		for _, option := range *o {
			if option.Value != "" && slices.Contains(refusal.Names, plain(option.Name)) && !slices.Contains(refusal.Harmless, plain(option.Value)) {
				return fmt.Errorf("its option %q is not supported, since %s", option.Name, refusal.Why)
			}
		}
		o.Take(refusal.Names...)
	}
	return nil
}
