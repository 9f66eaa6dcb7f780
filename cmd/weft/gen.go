package main

import (
	"fmt"
	"path/filepath"

	"github.com/weft-gpu/weft/internal/compiler/load"
	"github.com/weft-gpu/weft/internal/generate"
	"github.com/weft-gpu/weft/nvrtc"
)

const ptxUsage = "whether to compile the .cu files of //weft:extern now, and not at run time: `mode` is auto, require or off (default auto, or off if that was used last)"

func runGen(c *call) error {
	cfg := c.loadFlags()
	opts := generate.Options{Tests: true, Cache: nvrtc.DefaultCache()}
	cfg.Cache = generate.CacheIn(opts.Cache)
	c.flags.Var(&opts.PTX, "ptx", ptxUsage)
	check := c.flags.Bool("check", false, "change nothing, and fail if generated files are stale")
	verbose := c.flags.Bool("v", false, "print the names of the files written or removed")
	if err := c.parse(); err != nil {
		return err
	}
	pkgs, err := list(cfg, c.flags.Args())
	if err != nil {
		return err
	}
	return c.each(pkgs, func(pkg *load.Package) error {
		if *check {
			return generate.Check(pkg, opts)
		}
		changed, err := generate.Write(pkg, opts)
		if *verbose {
			for _, name := range changed {
				fmt.Fprintln(c.stdout, shortPath(filepath.Join(pkg.Dir, name)))
			}
		}
		return err
	})
}
