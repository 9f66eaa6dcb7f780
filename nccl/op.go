package nccl

import (
	"fmt"
	"reflect"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
)

// Op describes an operation. Nothing happens until it is given to [Comm.Do], which
// also checks it. It may be done any number of times.
//
// The slices of one operation may overlap only as its function says.
type Op struct {
	_ [0]func() // not comparable, so that it can gain any field

	kind     kind
	dst, src cuda.Slice[byte]
	elem     reflect.Type
	how      Reduction
	peer     int // or the root
}

type kind uint8

const (
	allReduce kind = iota + 1
	reduce
	reduceScatter
	allGather
	broadcast
	send
	recv
)

func (k kind) String() string {
	return [...]string{"the zero Op", "all-reduce", "reduce", "reduce-scatter", "all-gather", "broadcast", "send", "receive"}[k]
}

func (k kind) reduces() bool { return allReduce <= k && k <= reduceScatter }

func (k kind) hasPeer() bool { return k == reduce || k >= broadcast }

func describe[T any](op Op, dst, src cuda.Slice[T]) Op {
	op.elem = reflect.TypeFor[T]()
	op.dst, op.src = cudaimpl.Bytes(dst), cudaimpl.Bytes(src)
	return op
}

// AllReduce combines every rank's src, element by element, into every rank's dst.
// The two have one length, and may be the same slice.
func AllReduce[T Number](dst, src cuda.Slice[T], how Reduction) Op {
	return describe(Op{kind: allReduce, how: how}, dst, src)
}

// Reduce is like [AllReduce], but only the root gets the result. On the other ranks
// dst is ignored, and may be empty.
func Reduce[T Number](dst, src cuda.Slice[T], how Reduction, root int) Op {
	return describe(Op{kind: reduce, how: how, peer: root}, dst, src)
}

// ReduceScatter combines every rank's src, and deals the result out in equal parts:
// rank i gets part i in dst. That may be the rank's own part of src.
func ReduceScatter[T Number](dst, src cuda.Slice[T], how Reduction) Op {
	return describe(Op{kind: reduceScatter, how: how}, dst, src)
}

// AllGather puts the src of rank i into part i of every rank's dst, which has as
// many parts as there are ranks. The src may be the rank's own part of dst.
func AllGather[T any](dst, src cuda.Slice[T]) Op { return describe(Op{kind: allGather}, dst, src) }

// Broadcast copies the root's d to every other rank's.
func Broadcast[T any](d cuda.Slice[T], root int) Op {
	return describe(Op{kind: broadcast, peer: root}, d, d)
}

// Send sends src to a rank, which must [Recv] as many bytes. It may wait for that
// rank, so ranks that send to each other must do their sends and receives as a group.
// Messages between two ranks keep their order.
func Send[T any](src cuda.Slice[T], to int) Op {
	return describe(Op{kind: send, peer: to}, cuda.Slice[T]{}, src)
}

// Recv fills dst with what a rank gives to [Send].
func Recv[T any](dst cuda.Slice[T], from int) Op {
	return describe(Op{kind: recv, peer: from}, dst, cuda.Slice[T]{})
}

// count returns the elements in some bytes.
func (op *Op) count(bytes int) int { return bytes / max(int(op.elem.Size()), 1) }

// label is the same on all ranks that take part, if they agree.
func (op *Op) label() string {
	bytes := max(op.dst.Len(), op.src.Len())
	if op.kind == send || op.kind == recv {
		return fmt.Sprintf("a message of %d bytes", bytes)
	}
	label := fmt.Sprintf("%v of %d bytes", op.kind, bytes)
	if op.kind.reduces() {
		label = fmt.Sprintf("%v (%v) of %d %s", op.kind, op.how, op.count(bytes), numberOf(op.elem).name)
	}
	if op.kind.hasPeer() {
		label += fmt.Sprint(" with root ", op.peer)
	}
	return label
}
