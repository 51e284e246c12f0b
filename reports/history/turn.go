package history

// Turn is the steps that a rolling carried out for one host.
type Turn struct {
	Host string `json:"host"`
	// Step is the index of the first, and Steps how many were planned.
	Step  int `json:"step"`
	Steps int `json:"steps"`
}

// Has reports whether a step, by its index, is one of the turn's.
func (t Turn) Has(step int) bool { return t.Step <= step && step < t.Step+t.Steps }
