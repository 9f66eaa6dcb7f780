// Package stale tells whether a kernel's generated code still goes with its Go code.
//
// weft gen writes a [Record] into each generated file. It lists facts about the
// source that each kernel was compiled from: the hash of a declaration, or that
// a package declares nothing of some name. Before a kernel's first launch, [Check]
// holds those facts against the source, if the program was built from it as it
// stands, and otherwise against the program's build information.
//
// Hashes are of tokens, so they ignore comments, layout and line endings. Every
// program links this package, so it outlines files itself and does without go/parser.
package stale
