package mesh

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/jobtest"
)

func config(t *testing.T, size int) Config {
	return Config{Size: size, Address: jobtest.Address(t), Token: jobtest.Token, CPU: true, Timeout: time.Second}
}

// begin starts to join as a rank, and returns a wait for the result.
func begin(t *testing.T, cfg Config, rank int, limit time.Duration) func() (*Mesh, error) {
	var result Result[*Mesh]
	done := make(chan struct{})
	go func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		cfg.Rank = rank
		result = Try(Join(ctx, cfg))
	}()
	t.Cleanup(func() {
		if <-done; result.Err == nil {
			result.Value.Leave()
		}
	})
	return func() (*Mesh, error) {
		<-done
		return result.Value, result.Err
	}
}

const ample = 10 * time.Second

// dial reaches a rank 0 that the test has begun.
func dial(t *testing.T, cfg Config) net.Conn {
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		conn, err := net.Dial("tcp", cfg.Address)
		if err == nil {
			t.Cleanup(func() { _ = conn.Close() })
			OK(t, conn.SetDeadline(time.Now().Add(ample)))
			return conn
		}
		if time.Since(start) > ample {
			t.Fatal(err)
		}
	}
}

func TestCallersThatDontBelongAreTurnedAwayAndTheJobGoesOn(t *testing.T) {
	cfg := config(t, 3)
	leader := begin(t, cfg, 0, ample)
	dial(t, cfg) // says nothing
	talker := dial(t, cfg)
	_, _ = talker.Write(make([]byte, 1<<16)) // fails if it is hung up on first
	if heard, err := io.ReadAll(talker); errors.Is(err, context.DeadlineExceeded) || len(heard) > 40+33 {
		t.Errorf("a caller that sent zeros got %d bytes and error %v, want to be hung up on", len(heard), err)
	}
	for want, change := range map[verdict]func(*Config){
		errToken:  func(c *Config) { c.Token += "!" },
		errSize:   func(c *Config) { c.Size = 4 },
		errDevice: func(c *Config) { c.CPU = false },
	} {
		other := cfg
		change(&other)
		Is(t, Try(begin(t, other, 1, ample)()).Err, want)
	}
	for _, rank := range []uint32{0, 3, 1 << 31} {
		Is(t, (&talk{conn: dial(t, cfg), token: cfg.Token}).call(hello{Rank: rank, Size: 3, CPU: true}), errRank)
	}

	// Of two that claim a rank, the second is refused.
	results := make(chan Result[*Mesh], 2)
	for range 2 {
		twin := begin(t, cfg, 1, ample)
		go func() { results <- Try(twin()) }()
	}
	Is(t, (<-results).Err, errRank)
	last, first, got := Try(begin(t, cfg, 2, ample)()).Must(t), (<-results).Must(t), make([]byte, 2)
	OK(t, errors.Join(Try(leader()).Err, last.Send(1, "hi", []byte("ok")), first.Recv(2, "hi", got)))
	Equal(t, "message", string(got), "ok")
	Equal(t, "where rank 1 listened", addrPort(first.link(2).conn.LocalAddr()).Addr().IsLoopback(), true)
}

func TestJoiningEndsByItsDeadline(t *testing.T) {
	const brief = 150 * time.Millisecond
	t.Run("ranks that never come", func(t *testing.T) {
		t.Parallel()
		cfg := config(t, 4)
		leader, follower := begin(t, cfg, 0, 3*brief), begin(t, cfg, 2, ample)
		Is(t, Try(leader()).Err, context.DeadlineExceeded)
		Says(t, Try(follower()).Err, "rank 0: ranks [1 3] never joined")
	})
	t.Run("a rank that gives up", func(t *testing.T) {
		t.Parallel()
		cfg := config(t, 3)
		leader := begin(t, cfg, 0, ample)
		dial(t, cfg)
		Is(t, Try(begin(t, cfg, 1, brief)()).Err, context.DeadlineExceeded)
		Says(t, Try(leader()).Err, "rank 2 never joined")
	})
	t.Run("no rank 0", func(t *testing.T) {
		t.Parallel()
		err := Try(begin(t, config(t, 2), 1, brief)()).Err
		Is(t, err, context.DeadlineExceeded)
		Says(t, err, "refused")
	})
	t.Run("a listener that says nothing", func(t *testing.T) {
		t.Parallel()
		cfg := config(t, 2)
		defer Try(net.Listen("tcp", cfg.Address)).Must(t).Close()
		Is(t, Try(begin(t, cfg, 1, brief)()).Err, context.DeadlineExceeded)
		Says(t, Try(begin(t, cfg, 0, ample)()).Err, cfg.Address)
	})
}

// tap keeps what is written.
type tap struct {
	net.Conn
	sent bytes.Buffer
}

func (t *tap) Write(b []byte) (int, error) {
	t.sent.Write(b)
	return t.Conn.Write(b)
}

func TestAHandshakeHasNoTokenInItAndCantBeRepeated(t *testing.T) {
	cfg := config(t, 2)
	cfg.Size, cfg.CPU = 3, false
	leader := begin(t, cfg, 0, ample)
	first := &tap{Conn: dial(t, cfg)}
	OK(t, (&talk{conn: first, token: cfg.Token}).call(hello{Rank: 1, Size: 3}))
	if bytes.Contains(first.sent.Bytes(), []byte(cfg.Token)) {
		t.Error("the token was sent")
	}
	again := dial(t, cfg)
	OK(t, Try(again.Write(first.sent.Bytes())).Err)
	Same(t, "answer", Try(io.ReadAll(again)).Must(t)[40:], append([]byte{byte(errToken)}, make([]byte, 32)...))
	OK(t, first.Close())
	Says(t, Try(leader()).Err, "lost rank 1")
}

func TestACallerChecksTheListener(t *testing.T) {
	for want, greeting := range map[error][]byte{
		errStranger: bytes.Repeat([]byte("220 ready\r\n"), 9),
		errToken:    append(magic[:], make([]byte, 32+33)...), // a welcome with no proof
	} {
		cfg := config(t, 2)
		listener := Try(net.Listen("tcp", cfg.Address)).Must(t)
		follower := begin(t, cfg, 1, ample)
		conn := Try(listener.Accept()).Must(t)
		OK(t, Try(conn.Write(greeting)).Err)
		Is(t, Try(follower()).Err, want)
		OK(t, errors.Join(conn.Close(), listener.Close()))
	}
}

func TestFramesAreBounded(t *testing.T) {
	label := []byte{kindLabel, 1, 0, 0, 0, 'x'}
	for want, sent := range map[string][]byte{
		"kind 2 with 4294967295 bytes": {kindData, 0xff, 0xff, 0xff, 0xff},
		"kind 3 with 513 bytes":        {kindAbort, 1, 2, 0, 0},
		"kind 9":                       {9, 0, 0, 0, 0},
		"sent too much":                append(label[:6:6], kindData, 3, 0, 0, 0, 1, 2, 3),
		"not as long as its label":     append(label[:6:6], label...),
	} {
		cfg := config(t, 2)
		leader, conn := begin(t, cfg, 0, ample), dial(t, cfg)
		OK(t, (&talk{conn: conn, token: cfg.Token}).call(hello{Rank: 1, Size: 2, CPU: true}))
		m := Try(leader()).Must(t)
		OK(t, Try(conn.Write(sent)).Err)
		Says(t, m.Recv(1, "x", make([]byte, 2)), want)
	}
}

func TestRank0PassesOnADeathBetweenGPUs(t *testing.T) {
	cfg := config(t, 3)
	cfg.CPU = false
	begin(t, cfg, 0, ample)
	first, second := begin(t, cfg, 1, ample), begin(t, cfg, 2, ample)
	m := Try(first()).Must(t)
	OK(t, Try(second()).Must(t).link(0).conn.Close())
	<-m.Done()
	Says(t, m.Err(), "rank 0: lost rank 2")
}
