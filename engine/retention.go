package engine

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/roomlog/roomlog/engine/internal/meta"
	"github.com/roomlog/roomlog/engine/sqldb"
)

const (
	overduePerRead       = 256
	retentionConcurrency = 16
)

// applyRetention trims the space's streams that keep more than they should.
func (s *Space) applyRetention(ctx context.Context) error {
	e, standard := s.engine, s.config.Retention
	for afterID := int64(0); ; {
		now := e.now()
		overdue, err := meta.Read(ctx, e.config.DB, func(b *sqldb.Batch) *[]meta.Stream {
			return meta.LoadOverdue(b, s.config.Name, standard.MaxAge.Milliseconds(), standard.MaxRecords, now, afterID, overduePerRead)
		})
		if err != nil || len(overdue) == 0 {
			return err
		}
		if err := e.Sync(ctx); err != nil {
			return err
		}
		var group errgroup.Group
		group.SetLimit(retentionConcurrency)
		for _, row := range overdue {
			group.Go(func() error {
				err := s.trimOverdue(ctx, row, now)
				if errors.Is(err, ErrDamaged) || errors.Is(err, ErrTrimmed) {
					return nil // the stream is tried again next time, and the others go on
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		afterID = overdue[len(overdue)-1].ID
	}
}

func (s *Space) trimOverdue(ctx context.Context, row meta.Stream, now int64) error {
	retention := s.config.Retention
	if own := infoOf(&row).Retention; own != nil {
		retention = *own
	}
	first, firstTime := row.First, row.FirstTime
	if since := now - retention.MaxAge.Milliseconds(); retention.MaxAge > 0 && firstTime < since {
		var err error
		if first, firstTime, err = s.firstSince(ctx, row, since); err != nil {
			return err
		}
	}
	if retention.MaxRecords > 0 {
		first = max(first, row.Head-retention.MaxRecords+1)
	}
	_, err := s.Write(ctx, &Write{Stream: row.Name.Name, decide: func(t *Turn) error {
		// The stream may have been replaced, or its retention lengthened, meanwhile.
		if now := &t.Stream.row; now.ID == row.ID && now.RetainMillis == row.RetainMillis && now.RetainCount == row.RetainCount {
			t.Stream.Trim(first)
			t.Stream.touch()
			now.FirstTime = max(now.FirstTime, firstTime)
		}
		return nil
	}})
	return err
}

// firstSince finds a stream's first record from a time on, with one query and at
// most one block. If there is none it returns the offset after the row's head.
func (s *Space) firstSince(ctx context.Context, row meta.Stream, since int64) (offset, time int64, err error) {
	if row.LastTime < since {
		return row.Head + 1, row.LastTime, nil
	}
	offset, err = meta.Read(ctx, s.engine.config.DB, func(b *sqldb.Batch) *int64 { return meta.LoadFirstSince(b, row.ID, since) })
	if err != nil {
		return 0, 0, err
	}
	stream, err := s.Open(ctx, row.Name.Name)
	if err != nil {
		return 0, 0, err
	}
	defer stream.Close()
	view := stream.View()
	records, err := new(Reader).Next(ctx, view, max(offset, view.First)-1)
	if err != nil {
		return 0, 0, err
	}
	i := slices.IndexFunc(records, func(r Record) bool { return r.Time >= since })
	if i < 0 || view.ID != row.ID {
		return 0, 0, ErrTrimmed // it changed under us
	}
	return records[i].Offset, records[i].Time, nil
}
