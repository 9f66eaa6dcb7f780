package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

//go:embed rivals.py
var script []byte

// rivals is a Python process that has PyTorch and Triton.
type rivals struct {
	cmd     *exec.Cmd
	asks    io.WriteCloser
	answers io.Reader
	file    string // Triton reads its kernel's source from there
}

func startRivals(python string) (*rivals, error) {
	file, err := os.CreateTemp("", "rivals*.py")
	if err != nil {
		return nil, err
	}
	r := &rivals{cmd: exec.Command(python, file.Name()), file: file.Name()}
	r.cmd.Stderr = os.Stderr
	var errs [4]error
	_, errs[0] = file.Write(script)
	errs[1] = file.Close()
	r.asks, errs[2] = r.cmd.StdinPipe()
	r.answers, errs[3] = r.cmd.StdoutPipe()
	if err = errors.Join(errs[:]...); err == nil {
		err = r.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(r.file))
	}
	return r, nil
}

// time returns zero if the rival can't take the sizes.
func (r *rivals) time(rival string, s sizes) (time.Duration, error) {
	var ms float64
	_, err := fmt.Fprintln(r.asks, rival, s.m, s.n, s.k)
	if err == nil {
		_, err = fmt.Fscanln(r.answers, &ms)
	}
	if err != nil {
		return 0, fmt.Errorf("timing %s, which needs PyTorch and Triton (-python= does without): %w", rival, err)
	}
	return time.Duration(ms * float64(time.Millisecond)), nil
}

func (r *rivals) close() error { return errors.Join(r.asks.Close(), r.cmd.Wait(), os.Remove(r.file)) }
