package server

import "testing"

func TestTheOldestStrangerMakesWay(t *testing.T) {
	n := start(t, setup{patience: patience{strangers: 2}})
	oldest, signedIn := n.connect(""), n.connect("")
	signedIn.send(`{"type":"auth","token":%q}`, ada)
	signedIn.expect("ok")
	second := n.connect("")
	n.connect(bob)
	oldest.expectQuiet()

	newest := n.connect("")
	oldest.expectEnd("unavailable", 4003)
	for _, c := range []*client{signedIn, second, newest} {
		c.expectQuiet()
	}
}

func TestAStrangerGetsFewAnswers(t *testing.T) {
	n := start(t, setup{})
	flooder := n.connect("")
	flooder.send("%s", commands(3000, `{"type":"ping","ref":%d}`))
	for range 100 {
		flooder.expect("ok")
	}
	flooder.expectEnd("unauthorized", 4003)

	user := n.connect("")
	user.send(`[{"type":"auth","token":%q},%s`, ada, commands(300, `{"type":"ping","ref":%d}`)[1:])
	for range 301 {
		user.expect("ok")
	}
}
