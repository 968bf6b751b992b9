package ledger

// BeforeEachStep has hook decide the fate of every write, sync and rename.
func (l *Ledger) BeforeEachStep(hook func(op string, paths ...string) error) { l.disk.before = hook }

var ParseJournal = parseJournal
