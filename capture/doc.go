// Package capture performs a plan's effects and records them: it stages inputs,
// owns units, starts containers and adopts the packets of earlier trials.
//
// It knows no kind and judges nothing.
package capture
