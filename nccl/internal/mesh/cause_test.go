package mesh

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

var errDisk = errors.New("the disk is full")

// beginAll starts every rank of a job on the CPU device.
func beginAll(t *testing.T, size int) (ranks []func() (*Mesh, error)) {
	cfg := config(t, size)
	for rank := range size {
		ranks = append(ranks, begin(t, cfg, rank, ample))
	}
	return ranks
}

func ending(m *Mesh, err error) error {
	if err != nil {
		return err
	}
	<-m.Done()
	return m.Err()
}

func TestRanksThatAreStillJoiningGetAnAbortsCause(t *testing.T) {
	for round := 0; round < 200 && !t.Failed(); round++ {
		ranks := beginAll(t, 3+round%3)
		_ = Try(ranks[round%2]()).Must(t).Abort(errDisk)
		for _, rank := range ranks {
			err := ending(rank())
			if Says(t, err, errDisk.Error()); strings.Contains(err.Error(), "turned away") {
				t.Errorf("a rank of the job is blamed: %v", err)
			}
		}
	}
}

func TestAJobThatHasEndedGivesACallerNoVerdict(t *testing.T) {
	cfg := config(t, 2)
	leader := begin(t, cfg, 0, ample)
	begin(t, cfg, 1, ample)
	m := Try(leader()).Must(t)
	_ = m.Abort(errDisk)

	near, far := net.Pipe()
	heard := make(chan error)
	go func() { heard <- (&talk{conn: far, token: cfg.Token}).call(hello{Rank: 1, Size: 2, CPU: true}) }()
	Is(t, Try(m.greet(t.Context(), near)).Err, errDisk)
	Is(t, <-heard, io.EOF)
}

func TestABrokenLinkIsTheCauseOnlyIfNoOtherComes(t *testing.T) {
	for want, then := range map[string]func(leader *Mesh){
		"rank 0: the disk is full": func(leader *Mesh) { _ = leader.Abort(errDisk) },
		"lost rank":                (*Mesh).Leave,
	} {
		ranks := beginAll(t, 3)
		leader, first, second := Try(ranks[0]()).Must(t), Try(ranks[1]()).Must(t), Try(ranks[2]()).Must(t)
		OK(t, second.link(1).conn.Close())
		then(leader)
		Says(t, ending(first, nil), want)
		Says(t, ending(second, nil), want)
	}
}

func TestACallerThatHangsUpHidesNoRefusal(t *testing.T) {
	cfg := config(t, 3)
	leader := begin(t, cfg, 0, ample)
	refused := dial(t, cfg)
	Is(t, (&talk{conn: refused, token: cfg.Token}).call(hello{Rank: 2, Size: 4, CPU: true}), errSize)
	OK(t, Try(io.ReadAll(refused)).Err)
	silent := dial(t, cfg)
	OK(t, errors.Join(silent.(*net.TCPConn).CloseWrite(), Try(io.ReadAll(silent)).Err))

	quitter := dial(t, cfg)
	OK(t, errors.Join((&talk{conn: quitter, token: cfg.Token}).call(hello{Rank: 1, Size: 3, CPU: true}), quitter.Close()))
	Says(t, Try(leader()).Err, "turned away: it is rank 2 of 4, and the sizes differ")
}
