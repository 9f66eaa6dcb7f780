// Package bundle reads and writes the file that holds the PTX of a package's kernels.
//
// weft gen calls [Pack], and writes the data to zweft.bin and the [Key] to zweft.go.
// A program embeds both. When a kernel is first launched on a GPU, [Select]
// inflates only the vocabulary, and the chunk of the module that suits it.
//
// # Layout
//
//	header    a line of text that says what wrote the file, a zero byte, and a version
//	sum       8 bytes: a hash of the content, which the Key repeats
//	index     for each kernel, its modules: target, text and source lines
//	chunks    the vocabulary of lines, and then the texts, a few to a chunk. Each is
//	          stored once however many use it.
//	checksum  4 bytes: the CRC-32 of all before it
//
// # Line numbers
//
// A stored .loc directive has no line number. It has an index into its module's
// list of lines, which holds indices into the Key's table. Moving Go code up or
// down therefore changes one row of that table, and not the bundle.
package bundle
