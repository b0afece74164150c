package presence

import (
	"maps"
	"slices"
	"time"
)

const (
	// maxListed bounds the users that a room's clients know by name. Beyond it
	// only the count changes, so a crowd's frames stay small.
	maxListed = 1000

	// An edition goes to every joined watcher, so the more there are, the longer
	// changes are gathered for the next.
	minEditionGap = 100 * time.Millisecond
	maxEditionGap = 2 * time.Second
	gapPerWatcher = 400 * time.Microsecond
	editionDelay  = 20 * time.Millisecond // lets a leave and a prompt return cancel out
)

// A roster knows who is in a room, and tells the room's watchers in editions.
type roster struct {
	name    string
	joined  int               // watchers
	devices map[string]int    // this node's users, and how many watchers each has
	remote  map[seat]struct{} // other nodes' users
	present map[string]int    // every user, and on how many nodes
	loaded  bool              // remote has been read from the database

	edition   int64 // counts from 1
	count     int
	listed    map[string]struct{}
	change    []byte // the frame that leads to this edition from the one before
	snapshot  []byte // made when first needed
	notBefore moment
	next      *time.Timer // runs while changes wait for an edition
}

// A seat is a user's being in a room by way of one node.
type seat struct{ node, user string }

// enter counts a watcher that joins.
func (r *room) enter(user string) {
	if r.roster == nil {
		r.roster = &roster{name: r.name, devices: map[string]int{}, present: map[string]int{}, listed: map[string]struct{}{}}
		if r.hub.outbox == nil {
			r.roster.loaded = true
			r.scheduleEdition()
		} else {
			r.roster.remote = map[seat]struct{}{}
			r.hub.stale[r] = true
			r.hub.look.send()
		}
	}
	r.roster.joined++
	r.countDevice(user, +1)
}

// exit undoes enter.
func (r *room) exit(user string) {
	r.countDevice(user, -1)
	if r.roster.joined--; r.roster.joined == 0 {
		if r.roster.next != nil {
			r.roster.next.Stop()
		}
		r.roster = nil
		delete(r.hub.stale, r)
	}
}

func (r *room) countDevice(user string, step int) {
	if user == "" || !tally(r.roster.devices, user, step) {
		return
	}
	r.countNode(user, step)
	if r.hub.outbox != nil {
		r.hub.outbox.addMove(place{r.name, user}, step > 0)
	}
}

// setSeat records whether another node has a user. Repeating it changes nothing.
func (r *room) setSeat(s seat, taken bool) {
	switch _, was := r.roster.remote[s]; {
	case taken && !was:
		r.roster.remote[s] = struct{}{}
		r.countNode(s.user, +1)
	case was && !taken:
		delete(r.roster.remote, s)
		r.countNode(s.user, -1)
	}
}

// load replaces all that is known of the other nodes' users.
func (r *room) load(seats map[seat]bool) {
	for s := range r.roster.remote {
		r.setSeat(s, seats[s])
	}
	for s := range seats {
		r.setSeat(s, true)
	}
	r.roster.loaded = true
	r.scheduleEdition()
	delete(r.hub.stale, r)
}

func (r *room) countNode(user string, step int) {
	if tally(r.roster.present, user, step) {
		r.scheduleEdition()
	}
}

// tally adds a step of one to a key's count, and reports whether the key came or went.
func tally(counts map[string]int, key string, step int) bool {
	n := counts[key] + step
	if n == 0 {
		delete(counts, key)
		return true
	}
	counts[key] = n
	return n == step
}

func (r *room) scheduleEdition() {
	ro := r.roster
	if ro.next != nil || !ro.loaded {
		return
	}
	ro.next = time.AfterFunc(max(ro.notBefore-r.hub.now(), editionDelay), func() {
		r.hub.mu.Lock()
		defer r.hub.mu.Unlock()
		if r.roster == ro {
			r.publish()
		}
	})
}

func (r *room) publish() {
	ro := r.roster
	ro.next = nil
	ro.notBefore = r.hub.now() + min(minEditionGap+time.Duration(ro.joined)*gapPerWatcher, maxEditionGap)
	joined, left := ro.relist()
	if ro.edition == 0 || len(joined)+len(left) > 0 || ro.count != len(ro.present) {
		ro.edition++
		ro.count = len(ro.present)
		ro.change, ro.snapshot = changeFrame(ro.name, ro.count, joined, left), nil
	}
	for w := range r.watchers {
		if w.joined && w.has != ro.edition {
			w.awaits = ro.edition // the changes that it waited for may have cancelled out
			w.alert()
		}
	}
}

// relist brings the listed users up to date. The place of one who left goes to
// any user who had none.
func (ro *roster) relist() (joined, left []string) {
	for user := range ro.listed {
		if ro.present[user] == 0 {
			delete(ro.listed, user)
			left = append(left, user)
		}
	}
	for user := range ro.present {
		if len(ro.listed) == maxListed {
			break
		}
		if _, ok := ro.listed[user]; !ok {
			ro.listed[user] = struct{}{}
			joined = append(joined, user)
		}
	}
	slices.Sort(joined)
	slices.Sort(left)
	return joined, left
}

// currentEdition returns the first edition that shows the room as it is now.
func (ro *roster) currentEdition() int64 {
	if ro.next != nil || !ro.loaded {
		return ro.edition + 1
	}
	return ro.edition
}

// frameAfter returns the frame for a watcher that has an earlier edition, or none.
func (ro *roster) frameAfter(edition int64) []byte {
	if edition != 0 && edition == ro.edition-1 {
		return ro.change
	}
	if ro.snapshot == nil {
		ro.snapshot = snapshotFrame(ro.name, ro.count, slices.Sorted(maps.Keys(ro.listed)))
	}
	return ro.snapshot
}
