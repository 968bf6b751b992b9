package launch

import (
	"crypto/rand"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/custody/custody/oracle/record"
)

func testRelay(t *testing.T, r *rig) {
	large := strings.Repeat(rand.Text(), 30000)
	relayed := func(step record.Step, stdin string) record.Step {
		step.Relay, step.Stdin, step.Env = true, record.Bytes(stdin), map[string]string{"RELAY": "{relay}"}
		return step
	}
	var pair sync.WaitGroup
	pair.Add(2)
	echo := func(conn net.Conn) string {
		_, _ = io.Copy(conn, conn)
		return ""
	}
	rows := []struct {
		step          record.Step
		serve         func(net.Conn) string
		want, wantGot string
	}{
		{relayed(subject("talk"), large), echo, "exit 0: " + large, ""},
		{shell(`echo $RELAY`), nil, "exit 0", ""},
		// Each byte must come back before the next is sent, so nothing can be waiting in a buffer.
		{relayed(subject("echo"), ""), func(conn net.Conn) (got string) {
			for _, letter := range []byte("live") {
				reply := []byte{letter}
				_, _ = conn.Write(reply)
				n, _ := conn.Read(reply)
				got += string(reply[:n])
			}
			return got
		}, "exit 0", "live"},
		// Neither is answered until both have connected.
		{relayed(shell(`echo a | /inputs/subject talk & echo a | /inputs/subject talk; wait`), ""), func(conn net.Conn) string {
			pair.Done()
			pair.Wait()
			return echo(conn)
		}, "exit 0: a\na", ""},
		// The subject is gone long before its bytes are read.
		{relayed(subject("send"), "last words"), func(conn net.Conn) string {
			time.Sleep(100 * time.Millisecond)
			return string(must(io.ReadAll(conn)))
		}, "exit 0", "last words"},
		{with(relayed(shell(`exec /inputs/subject talk >/dev/null`), ""), func(s *record.Step) { s.TimeoutNS = int64(300 * time.Millisecond) }),
			func(conn net.Conn) string {
				_, _ = io.Copy(conn, rand.Reader) // ends only when the connection is cut
				return ""
			}, "timeout", ""},
	}
	var mutex sync.Mutex
	got := map[int]string{}
	u := Unit{Relay: func(step int, conn *Conn) func() {
		return func() {
			text := rows[step].serve(conn)
			mutex.Lock()
			defer mutex.Unlock()
			got[step] += text
		}
	}}
	for _, row := range rows {
		u.Steps = append(u.Steps, row.step)
	}
	next := 0
	err := r.Run(t.Context(), withSubject(u), func(o *record.Observation, _ []byte) error {
		mutex.Lock()
		defer mutex.Unlock()
		if row := rows[next]; outcome(o) != row.want || got[next] != row.wantGot {
			t.Errorf("step %d: %.80q (stderr %q) and the host got %q; want %.80q and %q", next, outcome(o), o.Stderr, got[next], row.want, row.wantGot)
		}
		next++
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
