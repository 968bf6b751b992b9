package model

import "time"

// Budget bounds the calls of one run. Zero is no limit.
type Budget struct {
	MaxCalls  int64
	MaxTokens int64
	MaxTime   time.Duration
}
