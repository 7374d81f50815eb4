// Package sandbox confines a command with Linux's Landlock. It needs no root
// and no namespaces: one thread takes on the rules, starts the command, which
// inherits them, and ends.
//
// Landlock governs opening, creating, removing and renaming files, TCP, and
// signals. It does not govern a file's mode, times or extended attributes, and
// on most kernels neither UDP nor sockets in the file system. Other systems
// have no sandbox.
package sandbox

// A Policy says what a command may do. It may read whatever is not Hidden.
// Paths are absolute, with symlinks resolved; those that do not exist are
// passed over.
//
// Landlock can only allow, and a right on a folder holds for all that is in
// it. So a path is hidden by allowing its siblings, which has two effects.
// The names in a hidden folder can still be listed. And in a Writable folder
// that lies above a hidden path, nothing can be made, removed or renamed.
type Policy struct {
	Hidden   []string
	Readable []string // even if it lies in a hidden folder
	Writable []string // likewise
	Network  bool

	// Loose lifts that last limit, at the price that the hidden paths there can
	// be changed too. A new file there can be read only by the next command.
	Loose bool
}
