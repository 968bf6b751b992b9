package ledger

// The limits on what is stored. Writers and readers share them, so custody
// never writes what it would refuse to read.
const (
	// maxRecordBytes bounds one line of a packet, and a plan or receipt.
	maxRecordBytes = 64 << 20
	// MaxBlobBytes bounds a blob that is read whole, and MaxOutputBytes one that is streamed.
	MaxBlobBytes   = 128 << 20
	MaxOutputBytes = 4 << 40

	maxSmallFileBytes = 64 << 10 // owner records and journal lines
	maxPacketBytes    = 64 << 30 // a packet's records, decompressed
	maxTrialFiles     = 400_000  // what fits in a receipt
	maxKeptFiles      = 150_000  // no output is stored past so many, which leaves room in a bundle
	maxWindowBytes    = 8 << 20  // zstd's window
)
