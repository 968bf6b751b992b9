package ledger

// Conditions are what differs from unit to unit on a machine, and so cannot be in a Context. No verdict rests on them.
type Conditions struct {
	// CPUs are the processors that the unit had to itself.
	CPUs   []int   `json:"cpus,omitzero"`
	GPUs   []GPU   `json:"gpus,omitzero"`
	Timing *Timing `json:"timing,omitzero"`
	// Machine names the system, kernel, C library and processor, as far as they are known.
	Machine map[string]string `json:"machine,omitzero"`
}

// GPU is one that a unit was given.
type GPU struct {
	Model  string `json:"model"`
	Driver string `json:"driver"`
}

// Timing is what may have disturbed a unit's times, on the processors where it could run.
type Timing struct {
	// Governor and Turbo are empty where the kernel does not know them.
	Governor string `json:"governor,omitzero"`
	Turbo    string `json:"turbo,omitzero"`
	// SwappedPages and Throttled count, while it ran, pages swapped in or out and slow-downs for heat.
	SwappedPages int64 `json:"swapped_pages"`
	Throttled    int64 `json:"throttled"`
	// CapacityNS is the time that the processors had. They were busy for BusyNS, of which OwnNS is the unit's.
	CapacityNS int64 `json:"capacity_ns"`
	BusyNS     int64 `json:"busy_ns"`
	OwnNS      int64 `json:"own_ns"`
}
