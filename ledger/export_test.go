package ledger

var (
	ParseJournal    = parseJournal
	ReadMembers     = readMembers
	CheckMemberName = checkMemberName
	ErrCutShort     = errCutShort
)

// Place is where a member lies in its tar.
func (m member) Place() (name string, offset, size int64) { return m.name, m.offset, m.size }
