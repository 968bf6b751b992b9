package record

// The sources that a check or a measure reads. A path or a name follows the last two.
const (
	Stdout       = "stdout"
	Stderr       = "stderr"
	FilePrefix   = "file:"
	MetricPrefix = "metric:"
)

// Check is an expectation beyond exact streams. All that it sets must hold.
type Check struct {
	// Of is the source, and the reason in the verdict if the check fails.
	Of string `json:"of"`
	// Equals is the exact text or, with a Tolerance, a text with the same words and near numbers.
	Equals    *Bytes    `json:"equals,omitzero"`
	Tolerance Tolerance `json:"tolerance,omitzero"`
	// Matches is a Pattern to be found somewhere in the text.
	Matches string `json:"matches,omitzero"`
	// Digest is a file's.
	Digest string `json:"digest,omitzero"`
	// JUnit says that the text is a test report, in which some test passes and none fails.
	JUnit bool `json:"junit,omitzero"`
	// Min and Max bound a metric, and are themselves allowed.
	Min Number `json:"min,omitzero"`
	Max Number `json:"max,omitzero"`
}

// Expect is what a case must do. A nil stream may hold anything.
type Expect struct {
	Exit int64 `json:"exit,omitzero"`
	// OtherExits are as good as Exit.
	OtherExits []int64 `json:"other_exits,omitempty" since:"2"`
	Stderr     *Bytes  `json:"stderr,omitzero"`
	Stdout     *Bytes  `json:"stdout,omitzero"`
}

// Tolerance is how far a number may be from the expected one: by Absolute, or
// by Relative times the expected one's size, whichever is more.
type Tolerance struct {
	Absolute Number `json:"absolute,omitzero"`
	Relative Number `json:"relative,omitzero"`
}
