package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/roomlog/roomlog/auth"
)

const secret = "a secret that is only for these tests"

var (
	adminToken = sign(auth.Claims{User: "ada", Admin: true})
	httpClient = &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	printedURL = regexp.MustCompile(`https?://127\.0\.0\.1:\d+`)
)

func sign(claims auth.Claims) string {
	if claims.ExpiresAt.IsZero() {
		claims.ExpiresAt = time.Now().Add(time.Hour)
	}
	token, err := auth.Sign([]byte(secret), claims)
	if err != nil {
		panic(err)
	}
	return token
}

// A node is "roomlog serve" in a folder of its own. It keeps its address across restarts.
type node struct {
	*process
	t      *testing.T
	folder string
	url    string
	flags  []string
}

func newNode(t *testing.T, flags ...string) *node {
	t.Helper()
	return &node{t: t, folder: t.TempDir(), url: "http://" + freeAddress(t), flags: flags}
}

func startNode(t *testing.T, flags ...string) *node {
	t.Helper()
	n := newNode(t, flags...)
	n.start()
	return n
}

// givenPorts are never given again, since one may be free only until its node starts.
var givenPorts sync.Map

// freeAddress picks below the ports that the system hands out, so that no
// outgoing connection takes it while its node is down.
func freeAddress(t *testing.T) string {
	t.Helper()
	for range 100 {
		port := 20000 + rand.IntN(12000)
		if _, given := givenPorts.LoadOrStore(port, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			check(t, listener.Close())
			return listener.Addr().String()
		}
	}
	t.Fatal("found no free port")
	return ""
}

// launch starts the process. Later flags override the node's own.
func (n *node) launch(flags ...string) *process {
	n.t.Helper()
	args := slices.Concat([]string{"serve", "--listen", strings.TrimPrefix(n.url, "http://"), "--jwt-secret", secret}, n.flags, flags)
	cmd := roomlog(n.t, n.folder, nil, args...)
	cmd.Env = append(cmd.Env, "TMPDIR="+n.folder, "HOME="+n.folder)
	n.process = start(n.t, cmd)
	return n.process
}

func (n *node) start(flags ...string) {
	n.t.Helper()
	n.launch(flags...)
	n.awaitReady()
}

func (n *node) awaitReady() {
	n.t.Helper()
	n.await(&n.stdout, n.url)
	eventually(n.t, "the node is ready", func() bool { return n.status("/readyz") == http.StatusOK })
}

func (n *node) stop() {
	n.t.Helper()
	n.signal(syscall.SIGTERM)
	n.succeed()
}

// command starts a client command against the node.
func (n *node) command(stdin io.Reader, args ...string) *process {
	n.t.Helper()
	return start(n.t, roomlog(n.t, n.folder, stdin, slices.Concat(args, []string{"--url", n.url, "--jwt-secret", secret})...))
}

func (n *node) send(room, lines string) {
	n.t.Helper()
	n.command(strings.NewReader(lines), "send", room).succeed()
}

func (n *node) tail(room string) string {
	n.t.Helper()
	return n.command(nil, "tail", room, "--after", "0", "--no-follow").succeed()
}

// request makes a request as an admin.
func (n *node) request(method, path, body string) (status int, answer []byte) {
	n.t.Helper()
	request, err := http.NewRequest(method, n.url+path, strings.NewReader(body))
	check(n.t, err)
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := httpClient.Do(request)
	check(n.t, err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	check(n.t, err)
	return response.StatusCode, answer
}

func (n *node) status(path string) int {
	n.t.Helper()
	status, _ := n.request(http.MethodGet, path, "")
	return status
}

func (n *node) call(method, path, body string, result any) {
	n.t.Helper()
	status, answer := n.request(method, path, body)
	if status != http.StatusOK {
		n.t.Fatalf("%s %s: %d %s", method, path, status, answer)
	}
	check(n.t, json.Unmarshal(answer, result))
}

type receipt struct {
	Offset    int64
	Duplicate bool
}

func publishBody(id, text string) string {
	return fmt.Sprintf(`{"id":%q,"data":{"text":%q}}`, id, text)
}

func (n *node) publish(room, id, text string) (result receipt) {
	n.t.Helper()
	n.call(http.MethodPost, "/v1/rooms/"+room+"/messages", publishBody(id, text), &result)
	return result
}

type event struct {
	Offset int64
	ID     string
	Data   struct{ Text string }
}

func (n *node) history(room string) (events []event) {
	n.t.Helper()
	for after := int64(0); ; after = events[len(events)-1].Offset {
		var page struct{ Events []event }
		n.call(http.MethodGet, fmt.Sprintf("/v1/rooms/%s/events?limit=1000&after=%d", room, after), "", &page)
		if len(page.Events) == 0 {
			return events
		}
		events = append(events, page.Events...)
	}
}

func (n *node) compact() {
	n.t.Helper()
	n.call(http.MethodPost, "/v1/admin/compact", "", new(any))
}

// filesHolding lists the node's local files that hold text.
func (n *node) filesHolding(text string) (paths []string) {
	n.t.Helper()
	check(n.t, filepath.WalkDir(n.folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(text)) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}
