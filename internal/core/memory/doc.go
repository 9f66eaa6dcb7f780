// Package memory allocates, names and moves a context's memory.
//
//	h, err := memory.Alloc(s, memory.Source{}, len(data))
//	...
//	err = memory.Upload(s, memory.Whole(h, len(data), len(data)), data)
//
// A [Store] is a context's allocators and its account against the limit. A [View] is a
// range of an allocation, and a [Box] is one with rows and planes. Each copy, fill and
// upload of a view is a [Transfer], which its stream runs or records.
package memory
