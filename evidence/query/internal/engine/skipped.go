package engine

// Skipped tells of the aggregate that left out the largest share of its rows as NULL.
// One that had nothing but NULL, and so gave NULL itself, does not count.
type Skipped struct {
	Null int `json:"null"`
	Of   int `json:"of"`
	// Varies says that another aggregate, or another group, had other counts.
	Varies bool `json:"varies"`
}

// note takes in one aggregate of one group. The order of the calls does not matter.
func (s *Skipped) note(null, of int) {
	if of == 0 {
		return
	}
	if s.Of > 0 && (null != s.Null || of != s.Of) {
		s.Varies = true
	}
	excess := int64(null)*int64(s.Of) - int64(s.Null)*int64(of)
	if excess > 0 || (excess == 0 && of > s.Of) {
		s.Null, s.Of = null, of
	}
}
