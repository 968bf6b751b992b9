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
	Access
	// Unfiltered: the framework sends what it returns with all its fields.
	Unfiltered bool
}

// Access is what is known of who may call a handler, and of what it asks about them.
type Access struct {
	// Anyone: nothing on the way asks for more than a login.
	Anyone bool
	// Careless: the application has logins, and the handler never holds a record against the caller.
	Careless bool
	// SignedIn: the caller must have logged in.
	SignedIn bool
	// Changes: the handler changes what is stored.
	Changes bool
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
	Segment                    // one segment of the path, which holds no slash
	Raw                        // any text
)
