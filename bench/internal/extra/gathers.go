package extra

import "github.com/weft-gpu/weft/gpu"

// Permute splits in, of shape (batch, tokens, 3, heads, size), into attention's
// q, k and v, each of shape (batch, heads, tokens, size).
//
//weft:kernel block=256
func Permute(t gpu.Thread, q, k, v, in []float32, tokens, heads, size int) {
	i := t.Global().X
	if i >= len(q) {
		return
	}
	b, rest := i/(heads*tokens*size), i%(heads*tokens*size)
	h, rest := rest/(tokens*size), rest%(tokens*size)
	token, d := rest/size, rest%size
	at := ((b*tokens+token)*3*heads+h)*size + d
	q[i] = in[at]
	k[i] = in[at+heads*size]
	v[i] = in[at+2*heads*size]
}

// Resize scales a batch of w×h images of bytes to outW×outH, by bilinear
// interpolation with weights in 256ths.
//
//weft:kernel block=256
func Resize(t gpu.Thread, out, in []byte, w, h, outW, outH int) {
	i := t.Global().X
	if i >= len(out) {
		return
	}
	x, y, image := i%outW, i/outW%outH, i/(outW*outH)
	sx, sy := x*w*256/outW, y*h*256/outH
	x0, y0, fx, fy := sx/256, sy/256, sx%256, sy%256
	x1, y1 := min(x0+1, w-1), min(y0+1, h-1)
	src := in[image*w*h : (image+1)*w*h]
	upper := int(src[y0*w+x0])*(256-fx) + int(src[y0*w+x1])*fx
	lower := int(src[y1*w+x0])*(256-fx) + int(src[y1*w+x1])*fx
	out[i] = byte((upper*(256-fy) + lower*fy) >> 16)
}
