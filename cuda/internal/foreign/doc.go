// Package foreign is what the packages that share things with other processes,
// devices and APIs need from package cuda's insides.
package foreign

// Reasons for what may look odd:
//
//   - Exports, peer access and OpenGL resources are never collected. The first has users that the
//     collector can't see, the second acts by existing, and the third must be released on its own
//     thread.
//   - Mapping and borrowing take a function. The memory is valid only between two driver calls. A
//     write to all of it is entered on each side, so automatic ordering carries both edges to
//     whatever streams the function uses.
//   - Peer access is a resource of both contexts, so whichever closes first disables it while both
//     still exist.
