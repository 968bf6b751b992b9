package program

// Handler is what a framework does around a function that serves requests.
type Handler struct {
	// Inputs are the parameters that the framework fills, by name.
	Inputs map[string]Input
	// HTML: a returned string is sent as a page.
	HTML bool
	// FixedPath: no route to the function has a variable part.
	FixedPath bool
	// Unowned: the function serves private records and never asks who is calling.
	Unowned bool
}

// Input is what a framework passes for one parameter.
type Input struct {
	Kind InputKind
	// Provider is the function that computes a Provided input, if the snapshot has it.
	Provider *Scope
}

// InputKind says how much of a parameter the client chooses.
type InputKind uint8

// The kinds of input.
const (
	Provided  InputKind = iota // computed by the server
	Request                    // the request object
	Environ                    // WSGI's dictionary of the request
	Converted                  // chosen by the client, but a number or the like
	Raw                        // any text
)
