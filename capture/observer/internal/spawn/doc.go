// Package spawn starts the observer's processes and accounts for all that they leave.
//
// They are forked from the starter: a single-threaded copy of the observer that
// has given its memory back and does nothing but system calls. os/exec would not do:
//
//   - a child's peak memory starts from that of the process it was forked from;
//   - the starter joins the unit's cgroups once, while the observer stays outside;
//   - a PID namespace needs a first process that is not the subject, and
//     starting a Go program for that costs more than most cases do.
//
// Every function must be called on one locked thread, and one process runs at a time.
package spawn
