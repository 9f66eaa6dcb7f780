package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/weft-gpu/weft/tensor/tensorfile"
)

// checkpoint is the tensors of one safetensors file, or of several shards.
type checkpoint struct {
	files []*tensorfile.File
	// unread has the tensors that the model has yet to take.
	unread   map[string]stored
	elements int
}

type stored struct {
	tensorfile.Info
	file *tensorfile.File
}

func openCheckpoint(dir string) (*checkpoint, error) {
	names, err := shards(dir)
	if err != nil {
		return nil, err
	}
	c := &checkpoint{unread: map[string]stored{}}
	for _, name := range names {
		f, err := tensorfile.Open(filepath.Join(dir, name))
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.files = append(c.files, f)
		for _, info := range f.Tensors() {
			c.unread[info.Name] = stored{info, f}
			c.elements += product(info.Shape)
		}
	}
	return c, nil
}

func product(shape []int) int {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return n
}

// shards returns the names of the files that hold a model's weights.
func shards(dir string) ([]string, error) {
	const whole, indexName = "model.safetensors", "model.safetensors.index.json"
	if _, err := os.Stat(filepath.Join(dir, whole)); err == nil {
		return []string{whole}, nil
	}
	var index struct {
		Files map[string]string `json:"weight_map"`
	}
	if err := readJSON(filepath.Join(dir, indexName), &index); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has neither %s nor %s", dir, whole, indexName)
	} else if err != nil {
		return nil, err
	}
	names := slices.Compact(slices.Sorted(maps.Values(index.Files)))
	for _, name := range names {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s names the file %q, which is outside its folder", indexName, name)
		}
	}
	return names, nil
}

// take returns a tensor that must have a certain shape.
func (c *checkpoint) take(name string, shape ...int) (stored, error) {
	t, ok := c.unread[name]
	if !ok {
		return t, fmt.Errorf("the weights have no %s", name)
	}
	if !slices.Equal(t.Shape, shape) {
		return t, fmt.Errorf("%s has the shape %v, but config.json implies %v", name, t.Shape, shape)
	}
	delete(c.unread, name)
	return t, nil
}

func (c *checkpoint) has(name string) bool {
	_, ok := c.unread[name]
	return ok
}

func (c *checkpoint) Close() (err error) {
	for _, f := range c.files {
		err = errors.Join(err, f.Close())
	}
	return err
}
