package tensor_test

import (
	"fmt"
	"log"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/tensor"
)

func Example() {
	ctx, err := cuda.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer ctx.Close()

	x, _ := tensor.Upload(ctx.Stream(), []float32{1, 2, 3, 4, 5, 6.5}, 2, 3)
	fmt.Println(x.Transpose(0, 1).Step(0, -1))
	fmt.Println(x.Index(1, 0).Broadcast(2, 5).Err())
	// Output:
	// [[3.  6.5]
	//  [2.  5. ]
	//  [1.  4. ]]
	// tensor: can't broadcast [2] to [2 5]
}

func ExampleExpr() {
	ctx, err := cuda.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer ctx.Close()
	s := ctx.Stream()
	s.StopOnError(true)

	x, _ := tensor.Upload(s, []float32{1, 2, 6, 4, 4, 7}, 2, 3)
	_ = x.Set(s, tensor.Sub(x, tensor.Mean(x, -1).KeepDims()))
	negative, err := tensor.Sum(tensor.Convert[int](tensor.Less(x, 0))).Value(s)
	fmt.Println(x)
	fmt.Println(negative, err)
	// Output:
	// [[-2. -1.  3.]
	//  [-1. -1.  2.]]
	// 4 <nil>
}
