package spawn

// vfork is clone for a child that borrows the caller's memory and stack until it executes a program.
// Copying the memory would cost a short program a sixth of its time. A failure is the negated errno.
func vfork(flags, pidAddress uintptr) int
