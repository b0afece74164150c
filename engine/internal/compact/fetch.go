package compact

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/roomlog/roomlog/engine/internal/meta"
	"github.com/roomlog/roomlog/engine/store"
)

const (
	walFetches     = 16
	segmentFetches = 8

	// Blocks this near each other are read with one GET, of at most maxFetchBytes.
	maxFetchGap   = 1 << 20
	maxFetchBytes = 8 << 20
)

func isLost(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrTruncated)
}

// fetchWAL reads the job's WAL objects whole, since every step needs some of each.
func (j *job) fetchWAL(ctx context.Context, objects []meta.Usage) error {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(walFetches)
	for _, o := range objects {
		group.Go(func() (err error) {
			data, cached := j.CachedWAL(o.Name)
			if !cached {
				data, err = j.Depot.GetWhole(ctx, o.Object)
			}
			mu.Lock()
			defer mu.Unlock()
			if isLost(err) {
				j.damaged[o.ID] = err
				return nil
			}
			j.wal[o.ID] = data
			return err
		})
	}
	return group.Wait()
}

// fetchBlocks returns the stored bytes of each extent, or nil where they are lost.
func (j *job) fetchBlocks(ctx context.Context, extents []meta.Extent) ([][]byte, error) {
	stored := make([][]byte, len(extents))
	var inSegments []int
	for i := range extents {
		if x := &extents[i]; x.Object.Kind == meta.KindWAL {
			stored[i] = x.Cut(j.wal[x.Object.ID])
		} else {
			inSegments = append(inSegments, i)
		}
	}
	slices.SortFunc(inSegments, func(a, b int) int {
		return cmp.Or(cmp.Compare(extents[a].Object.ID, extents[b].Object.ID), cmp.Compare(extents[a].Start, extents[b].Start))
	})

	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(segmentFetches)
	for len(inSegments) > 0 {
		first := &extents[inSegments[0]]
		n, end := 1, first.Start+first.Size
		for ; n < len(inSegments); n++ {
			x := &extents[inSegments[n]]
			if x.Object.ID != first.Object.ID || x.Start-end > maxFetchGap || x.Start+x.Size-first.Start > maxFetchBytes {
				break
			}
			end = x.Start + x.Size
		}
		near := inSegments[:n]
		inSegments = inSegments[n:]
		group.Go(func() error {
			data, err := j.Depot.Get(ctx, first.Object, first.Start, end-first.Start)
			if isLost(err) {
				mu.Lock()
				defer mu.Unlock()
				j.damaged[first.Object.ID] = err
				return nil
			}
			if err != nil {
				return err
			}
			for _, i := range near { // copied, to let go of the gaps
				start := extents[i].Start - first.Start
				stored[i] = slices.Clone(data[start : start+extents[i].Size])
			}
			return nil
		})
	}
	return stored, group.Wait()
}
