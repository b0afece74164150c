//go:build unix

package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// A bareClient reads a WebSocket or an event stream with next to no work or
// memory of its own, since it shares the process with what is measured.
type bareClient struct{ net.Conn }

// subscribeBare returns once the subscription to room a is live.
func (n *node) subscribeBare(overWebSocket bool) bareClient {
	conn := must(net.Dial("tcp", n.http.Listener.Addr().String()))
	request := "GET /v1/rooms/a/sse?token=" + admin + " HTTP/1.1\r\nHost: x\r\n\r\n"
	if overWebSocket {
		const subscribe = `{"type":"subscribe","room":"a"}`
		request = "GET /v1/ws?token=" + admin + " HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n" +
			"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n" +
			string([]byte{0x81, 0x80 | byte(len(subscribe)), 0, 0, 0, 0}) + subscribe
	}
	must(io.WriteString(conn, request))
	_ = conn.SetReadDeadline(time.Now().Add(patient))
	for got, piece := []byte{}, make([]byte, 1024); !bytes.Contains(got, []byte(`"live"`)); {
		got = append(got, piece[:must(conn.Read(piece))]...)
	}
	_ = conn.SetReadDeadline(time.Time{})
	return bareClient{conn}
}

// A command that is sent with the upgrade is in net/http's buffer at the hijack.
func TestBytesSentWithTheUpgradeAreKept(t *testing.T) {
	n := start(t, setup{})
	c := n.subscribeBare(true)
	defer c.Close()
	n.fill("a", 1, 1)
	if err := c.awaitOffset(1, true); err != nil {
		t.Error(err)
	}
}

// awaitOffset reads until an event has come. Offsets have no holes, and the tests
// show that none is skipped, so only the last of each read is looked at.
func (c bareClient) awaitOffset(want int, overWebSocket bool) error {
	const tailBytes = 512
	reader, key := bufio.NewReaderSize(c, 64<<10), []byte(`"offset":`+strconv.Itoa(want)+",")
	for tail := []byte{}; !bytes.Contains(tail, key); {
		header, err := reader.Peek(2)
		size := reader.Buffered()
		if err == nil && overWebSocket {
			size, err = readFrameHeader(reader, header[1])
		}
		if err != nil {
			return err
		}
		if _, err := reader.Discard(max(size-tailBytes, 0)); err != nil {
			return err
		}
		end, err := reader.Peek(min(size, tailBytes))
		if err != nil {
			return err
		}
		tail = append(tail[:copy(tail, tail[max(len(tail)-tailBytes, 0):])], end...)
		_, _ = reader.Discard(len(end))
	}
	return nil
}

func readFrameHeader(reader *bufio.Reader, short byte) (size int, _ error) {
	extra := map[byte]int{126: 2, 127: 8}[short]
	header, err := reader.Peek(2 + extra)
	if err != nil {
		return 0, err
	}
	long := [8]byte{7: short}
	copy(long[8-extra:], header[2:])
	_, err = reader.Discard(len(header))
	return int(binary.BigEndian.Uint64(long[:])), err
}

func eachTransport(b *testing.B, run func(b *testing.B, overWebSocket bool)) {
	b.Run("WebSocket", func(b *testing.B) { run(b, true) })
	b.Run("SSE", func(b *testing.B) { run(b, false) })
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkFanOut publishes 200-byte messages, 256 in flight, to one room of 1,000
// subscribers. The CPU time includes the clients'.
func BenchmarkFanOut(b *testing.B) {
	const subscribers, inFlight = 1000, 256
	eachTransport(b, func(b *testing.B, overWebSocket bool) {
		n := start(b, setup{})
		var reading sync.WaitGroup
		for range subscribers {
			c := n.subscribeBare(overWebSocket)
			reading.Go(func() {
				defer c.Close()
				if err := c.awaitOffset(b.N, overWebSocket); err != nil {
					b.Error(err)
				}
			})
		}
		publisher, window := n.connect(admin), make(chan struct{}, inFlight)
		data := strings.Repeat("x", 198)
		b.ResetTimer()
		before := cpuTime()
		go func() {
			for i := range b.N {
				window <- struct{}{}
				message := fmt.Appendf(nil, `{"type":"publish","room":"a","id":"m%d","data":"%s"}`, i, data)
				_ = publisher.conn.Write(context.Background(), websocket.MessageText, message) // a failure shows below
			}
		}()
		for range b.N {
			publisher.expect("ok")
			<-window
		}
		reading.Wait()
		deliveries := float64(b.N * subscribers)
		b.ReportMetric(deliveries/b.Elapsed().Seconds(), "deliveries/s")
		b.ReportMetric(deliveries/(cpuTime()-before).Seconds(), "deliveries/cpu-s")
		b.StopTimer()
		publisher.drop()
	})
}

func inUse() (heap, stack float64) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapInuse), float64(stats.StackInuse)
}

// BenchmarkStalledReaders reports what a room of 10 MB costs in memory when its
// subscribers never read, beyond the same room without them. Run it with -benchtime 1000x.
func BenchmarkStalledReaders(b *testing.B) {
	held := func(subscribers int) float64 {
		n := start(b, setup{})
		defer n.stop()
		heapBefore, stackBefore := inUse()
		for range subscribers {
			defer n.subscribeBare(true).Close()
		}
		reader := n.subscribeBare(true)
		defer reader.Close()
		n.fill("a", 40_000, 200)
		if err := reader.awaitOffset(40_000, true); err != nil {
			b.Fatal(err)
		}
		heap, stack := inUse()
		return heap + stack - heapBefore - stackBefore
	}
	b.ReportMetric((held(b.N)-held(0))/(1<<20), "MiB")
}

// BenchmarkIdleConnection reports heap and stack for each subscribed connection,
// which includes about 0.3 KiB of the client's. Run it with -benchtime 5000x.
func BenchmarkIdleConnection(b *testing.B) {
	eachTransport(b, func(b *testing.B, overWebSocket bool) {
		n := start(b, setup{})
		heapBefore, stackBefore := inUse()
		goroutines := runtime.NumGoroutine()
		for range b.N {
			defer n.subscribeBare(overWebSocket).Close()
		}
		heap, stack := inUse()
		b.ReportMetric((heap+stack-heapBefore-stackBefore)/1024/float64(b.N), "KiB/conn")
		b.ReportMetric((stack-stackBefore)/1024/float64(b.N), "stack-KiB/conn")
		b.ReportMetric(float64(runtime.NumGoroutine()-goroutines)/float64(b.N), "goroutines/conn")
	})
}
