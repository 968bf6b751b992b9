package model

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	maxBodyBytes = 1 << 20 // after decompression
	maxAttempts  = 3
	maxWait      = 30 * time.Second // the longest Retry-After that is honoured
	maxTimeouts  = 2                // in a row, before a server counts as dead
)

// Problems: why a Reply is not whole. A status such as 500 is a whole reply, not a problem.
const (
	Unreachable = "unreachable" // no connection, or the command did not start
	Timeout     = "timeout"     // the declaration's timeout passed
	Cut         = "cut"         // the connection ended early
	TooLarge    = "too_large"   // the body passed its limit
	Redirect    = "redirect"    // never followed
	LongWait    = "long_wait"   // Retry-After asked for more than 30 s
	LowMemory   = "low_memory"  // the memory guard held the call back
	Cancelled   = "cancelled"   // the caller's context ended
	GivenUp     = "given_up"    // not sent, since the model was found dead; in a Session, also the call whose key was refused
)

// Reply is what came back from one attempt. Record all of it.
type Reply struct {
	// Status is the HTTP status, or 0 when no whole reply came. A command
	// gives 200 for exit 0 and 500 otherwise; canned answers give 200 or 404.
	Status int
	// Header holds the allow-listed headers only, by their names in lower case.
	Header map[string]string
	// Body is decompressed and otherwise raw: any bytes. For a command it is standard output.
	Body []byte

	Problem string
	// Detail explains a problem, says what to mend after a refusal, or holds the end of a failed command's standard error. It is UTF-8.
	Detail string
	// Masked says that a key was found and replaced.
	Masked bool

	// Earlier are the attempts that the server asked to repeat, in order. Their own Earlier is nil.
	Earlier []Reply
}

// Client reaches one declared model. It is safe for concurrent use.
type Client struct {
	declared Declaration
	choice   Choice
	cache    string
	timeout  time.Duration
	secrets  scrubber
	server   *server // nil for commands and canned answers
	attempt  func(ctx context.Context, body []byte) Reply

	mu       sync.Mutex
	timeouts int
	answered bool   // a call has had status 200
	dead     string // why no more calls are sent
}

// Choice returns what a plan should record.
func (c *Client) Choice() Choice { return c.choice }

// ready refuses a model before any work is planned on it.
func ready(c *Client, err error) (*Client, error) {
	if err != nil {
		return nil, err
	}
	if err := c.withheld(); err != nil {
		return nil, err
	}
	if err := c.guardMemory(); err != nil {
		return nil, err
	}
	return c, nil
}

// Send makes one call, repeating it when the server asks for a short wait.
// Failures are replies too. Once the model is found dead, Send returns GivenUp
// at once for the life of the Client.
func (c *Client) Send(ctx context.Context, body []byte) Reply {
	var earlier []Reply
	for {
		reply := c.try(ctx, func(ctx context.Context) Reply { return c.attempt(ctx, body) })
		wait, again := retryAfter(&reply, len(earlier), time.Now())
		again = again && c.server != nil // a command repeats its own calls
		if wait > maxWait {
			reply.Problem = LongWait
			reply.Detail = fmt.Sprintf("the server asks to wait %s; continue the trial after that", wait.Round(time.Second))
		}
		c.advise(&reply)
		c.learn(&reply)
		if !again || wait > maxWait || len(earlier)+1 == maxAttempts || !sleep(ctx, wait) {
			reply.Earlier = earlier
			return reply
		}
		earlier = append(earlier, reply)
	}
}

// try puts the guards, the timeout and the removal of keys around one attempt.
func (c *Client) try(ctx context.Context, attempt func(context.Context) Reply) Reply {
	c.mu.Lock()
	dead := c.dead
	c.mu.Unlock()
	if dead != "" {
		return Reply{Problem: GivenUp, Detail: "not sent after an earlier failure: " + dead}
	}
	if err := c.guardMemory(); err != nil {
		return Reply{Problem: LowMemory, Detail: err.Error()}
	}
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	reply := attempt(limited)
	switch {
	case reply.Problem != Cut && reply.Problem != Unreachable:
	case ctx.Err() != nil:
		reply.Problem, reply.Detail = Cancelled, "the call was cancelled"
	case limited.Err() != nil:
		reply.Problem, reply.Detail = Timeout, fmt.Sprintf("no whole reply within %s; --model-timeout allows more", c.timeout)
	}
	c.secrets.reply(&reply)
	return reply
}

// learn notes the failures after which every further call would only wait or fail alike.
func (c *Client) learn(reply *Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if reply.Problem == Timeout {
		c.timeouts++
	} else if reply.Status != 0 {
		c.timeouts = 0
	}
	c.answered = c.answered || reply.Answered()
	if c.dead == "" && (reply.Problem == Unreachable || reply.Problem == LongWait || c.timeouts == maxTimeouts) {
		c.dead = reply.Detail
	}
}

func sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}
