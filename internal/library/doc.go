// Package library is what the packages over NVIDIA's numerical libraries share:
// pointers to lend, workspaces, and handles that live as long as their context.
// It uses only the public API of package cuda.
package library

// Reasons for what may look odd:
//
//   - Each call allocates its own workspace on its stream. One for each handle or plan would make
//     streams wait for each other, and be shared by mistake under WithoutOrdering or between
//     graphs. So a few cuBLAS handles serve any number of streams.
//   - A library's object is tied to a slice of one byte, which its calls borrow. It then outlives
//     their work and their graphs, and ends with the context, through nothing but the public API.
//   - Only the libraries' headers are installed for CI, since the libraries can do little without a
//     GPU.
