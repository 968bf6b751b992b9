package ledger

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/ledger/internal/layout"
)

// The states of a trial.
const (
	StatusOpen       = "open"       // no receipt yet
	StatusIncomplete = "incomplete" // a receipt and no marker
	StatusComplete   = "complete"
)

// The files that a trial may keep beside its plan. They are for its readers, and no workflow opens them.
const (
	RecipeFile = layout.RecipeFile
	TablesFile = layout.TablesFile
	ToolsFile  = layout.ToolsFile
)

// Header is trial.json: what sets this attempt apart from others at the same plan.
type Header struct {
	Schema        string     `json:"schema"`
	Trial         string     `json:"trial"`
	Recipe        string     `json:"recipe"`
	Plan          Digest     `json:"plan"`
	Begun         string     `json:"begun"`
	ContinuedFrom *Reference `json:"continued_from,omitzero"`
	// Upstream names, by input, the trials whose outputs the plan takes.
	Upstream map[string]Reference `json:"upstream,omitzero"`
}

// Reference names another trial. No receipt depends on following it.
type Reference struct {
	Trial string `json:"trial"`
	Plan  Digest `json:"plan"`
	// Receipt is empty if that trial was open.
	Receipt Digest `json:"receipt,omitzero"`
}

// Owner says who began a unit. It is durable before the unit starts.
type Owner struct {
	Schema  string `json:"schema"`
	Trial   string `json:"trial"`
	Plan    Digest `json:"plan"`
	Unit    string `json:"unit"`
	Effect  string `json:"effect"`
	Request Digest `json:"request"`
	// Custody is the producer's version.
	Custody string  `json:"custody"`
	Context Context `json:"context"`
	Started string  `json:"started"`
	// Preregistration binds the signature that the trial held before its first unit.
	Preregistration Digest  `json:"preregistration,omitzero"`
	Origin          *Origin `json:"origin,omitzero"`
}

// Origin says where an adopted packet came from.
type Origin struct {
	From Reference `json:"from"`
	// Owner is the owner record that the packet names, kept unchanged as a blob.
	Owner Digest `json:"owner"`
}

// Context is what, beside the plan, may shape a unit's outcome. The units that
// a trial performs under one name all share it.
type Context struct {
	// Name is a runtime of the plan, or the effect when it needs no runtime.
	Name      string `json:"name"`
	Arch      string `json:"arch,omitzero"`
	Transport string `json:"transport,omitzero"`
	// CPU is the processor's model, recorded for timed plans, whose times depend on it. So are the GPUs' models and drivers.
	CPU      string  `json:"cpu,omitzero"`
	GPU      string  `json:"gpu,omitzero" since:"2"`
	Observer Digest  `json:"observer,omitzero"`
	Guards   []Guard `json:"guards,omitzero"`
}

// Guard is a protection as requested, and the mechanism that enforced it or "none".
type Guard struct {
	Name      string `json:"name"`
	Requested string `json:"requested"`
	Enforced  string `json:"enforced"`
}

// Packet is the first line of a packet. The request and the records follow.
type Packet struct {
	Schema string `json:"schema"`
	Unit   string `json:"unit"`
	Owner  Digest `json:"owner"`
	// Declined is why the effect was not performed, Failure why its
	// infrastructure broke. Neither kind of packet is ever adopted.
	Declined   string      `json:"declined,omitzero"`
	Failure    string      `json:"failure,omitzero"`
	Conditions *Conditions `json:"conditions,omitzero" since:"2"`
	ElapsedNS  int64       `json:"elapsed_ns"`
	Records    int64       `json:"records"`
	Blobs      []Digest    `json:"blobs"`
}

// Receipt is receipt.json, a pure function of a trial's other files.
type Receipt struct {
	Schema        string     `json:"schema"`
	Trial         string     `json:"trial"`
	Recipe        string     `json:"recipe"`
	Plan          Digest     `json:"plan"`
	Status        string     `json:"status"`
	ContinuedFrom *Reference `json:"continued_from,omitzero"`
	Files         []File     `json:"files"`
	// Summary is what the plan's workflow made of the records; the ledger does not read it.
	Summary jsontext.Value `json:",embed"`
}

// File is one file of a trial.
type File struct {
	Path   string `json:"path"`
	Digest Digest `json:"digest"`
	Size   int64  `json:"size"`
}

// Key identifies a unit across trials, and names its owner record.
func (o *Owner) Key() string {
	return Sum([]byte(o.Effect + "\n" + o.Unit + "\n" + string(o.Request))).Encoded()
}
