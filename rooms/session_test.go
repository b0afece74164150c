package rooms

import (
	"testing"
	"time"
)

// A nullTransport is for a session that is never read.
type nullTransport struct{}

func (nullTransport) AppendFrame(dst []byte, _ Frame) []byte { return dst }
func (nullTransport) AppendEvents(dst []byte, _ Run) []byte  { return dst }
func (nullTransport) Send([]byte) error                      { return nil }
func (nullTransport) Alive() bool                            { return true }
func (nullTransport) Close(Ending)                           {}
func (nullTransport) Abort()                                 {}

// Unauthorized would stop an EventSource for good, whenever a node stops.
func TestASubscribeThatMeetsTheSessionsEndCanBeTriedAgain(t *testing.T) {
	t.Parallel()
	session := onSQLite(t).start().NewSession(nullTransport{}, &SessionConfig{AuthTimeout: time.Hour, Heartbeat: time.Hour})
	defer session.Start()
	subscribe := []Command{{Type: typeSubscribe, Room: "r"}}
	refused(t, session.Subscribe(subscribe, false)[0].Err, CodeUnauthorized, "auth command")
	must(t, session.SignIn(writer("ada")))
	session.End(EndStopping, errStopping)
	refused(t, session.Subscribe(subscribe, false)[0].Err, CodeUnavailable, "closing")
}
