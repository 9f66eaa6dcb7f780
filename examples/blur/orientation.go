package main

import (
	"image"
	"image/color"
	"io"

	"github.com/bep/imagemeta"
)

// orientation returns a file's EXIF orientation, from 1 to 8. Like a viewer, it takes
// a picture without a readable one as upright, which is 1.
func orientation(file io.ReadSeeker, format string) int {
	found := 1
	_, _ = imagemeta.Decode(imagemeta.Options{
		R:               file,
		ImageFormat:     map[string]imagemeta.ImageFormat{"jpeg": imagemeta.JPEG, "png": imagemeta.PNG}[format],
		Sources:         imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool { return tag.Namespace == "IFD0" && tag.Tag == "Orientation" },
		HandleTag: func(tag imagemeta.TagInfo) error {
			if v, ok := tag.Value.(uint16); ok && 1 <= v && v <= 8 {
				found = int(v)
			}
			return imagemeta.ErrStopWalking
		},
	})
	return found
}

// upright shows a picture as its orientation says, without copying it.
type upright struct {
	stored image.RGBA64Image
	// The flips are of the stored picture's axes.
	transposed, flipX, flipY bool
}

func turnUpright(stored image.RGBA64Image, orientation int) image.RGBA64Image {
	if orientation == 1 {
		return stored
	}
	o := orientation
	return upright{stored, o >= 5, o == 2 || o == 3 || o >= 7, o == 3 || o == 4 || o == 6 || o == 7}
}

func (u upright) ColorModel() color.Model { return u.stored.ColorModel() }
func (u upright) At(x, y int) color.Color { return u.RGBA64At(x, y) }

func (u upright) Bounds() image.Rectangle {
	size := u.stored.Bounds().Size()
	if u.transposed {
		size.X, size.Y = size.Y, size.X
	}
	return image.Rectangle{Max: size}
}

func (u upright) RGBA64At(x, y int) color.RGBA64 {
	b := u.stored.Bounds()
	if u.transposed {
		x, y = y, x
	}
	if u.flipX {
		x = b.Dx() - 1 - x
	}
	if u.flipY {
		y = b.Dy() - 1 - y
	}
	return u.stored.RGBA64At(b.Min.X+x, b.Min.Y+y)
}
