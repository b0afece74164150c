package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/roomlog/roomlog/engine"
	"github.com/roomlog/roomlog/engine/sqldb"
	"github.com/roomlog/roomlog/engine/store"
)

// maxDamageFindings keeps a lost bucket from printing a line for every object.
const maxDamageFindings = 100

const (
	restored       = "the database is older than the store, as after a restore"
	restoredRemedy = `use the newest database, or stop every node and run "roomlog accept-restore"`
)

// A deployment and a marker are what the database and the main store say of each
// other. See docs/formats.md.
type deployment struct {
	id, storeURL string
	storeID, pos int64
}

type marker struct {
	Deployment       string
	Store, Watermark int64
}

// deployment returns nil unless db and main, either of which may be nil, hold one together.
func (d *Doctor) deployment(ctx context.Context, db sqldb.DB, main store.Store) *deployment {
	const check = "deployment"
	// The marker is read first, since a running node raises it after the position.
	mark, err := readMarker(ctx, main)
	if err != nil {
		d.fail(check, "the store's marker can't be read: "+err.Error(), "put roomlog.json back from a copy of the store")
		return nil
	}
	home, err := readDeployment(ctx, db)
	switch {
	case err != nil:
		d.fail(check, "the tables can't be read: "+err.Error(), "pass the server's --meta, with a user who may read its tables")
	case home == nil && mark == nil:
		d.warn(check, "there is none here yet", `"roomlog serve" will make one; if you expected one, pass the server's --data, --meta and --store`)
	case mark == nil:
		d.fail(check, "this is not the store that the database was used with", "pass --store "+home.storeURL+", or a copy of that")
	case home == nil || home.id != mark.Deployment:
		d.fail(check, "the store holds the data of another database", "pass the --meta that it was used with, or an empty store")
	case home.storeID != mark.Store:
		d.fail(check, "this is the deployment's WAL store, not its main one", "swap --store and --wal")
	case mark.Watermark > home.pos:
		d.fail(check, restored, restoredRemedy)
	default:
		d.ok(check, "the database and the store belong together")
		return home
	}
	return nil
}

func readMarker(ctx context.Context, s store.Store) (*marker, error) {
	if s == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	data, err := s.Get(ctx, "roomlog.json", 0, store.ToEnd)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var m marker
	return &m, json.Unmarshal(data, &m)
}

func readDeployment(ctx context.Context, db sqldb.DB) (home *deployment, _ error) {
	if db == nil {
		return nil, nil
	}
	var (
		look, read sqldb.Batch
		tables     int64
	)
	if db.Shared() {
		look.Query("SELECT count(to_regclass('deployment'))", sqldb.Into(&tables))
	} else {
		look.Query("SELECT count(*) FROM sqlite_schema WHERE name = 'deployment'", sqldb.Into(&tables))
	}
	if err := db.Read(ctx, &look); err != nil || tables == 0 {
		return nil, err
	}
	read.Query("SELECT d.id, d.pos, s.id, s.url FROM deployment d, stores s ORDER BY s.id LIMIT 1", func(row sqldb.Row) error {
		home = &deployment{}
		return row.Scan(&home.id, &home.pos, &home.storeID, &home.storeURL)
	})
	err := db.Read(ctx, &read)
	return home, err
}

func (d *Doctor) verify(ctx context.Context, db sqldb.DB, main store.Store, progress func(bytes, totalBytes int64)) {
	const check, remedy = "verify", "put it back from a backup or from the bucket's older versions; other data stays readable"
	var read, faults int64
	err := engine.Verify(ctx, engine.Config{DB: db, Store: main}, func(bytes, totalBytes int64) {
		read = bytes
		progress(bytes, totalBytes)
	}, func(damage error) {
		if faults++; faults <= maxDamageFindings {
			d.fail(check, damage.Error(), remedy)
		}
	})
	if faults > maxDamageFindings {
		d.fail(check, fmt.Sprintf("%d more faults are not shown", faults-maxDamageFindings), "check that no lifecycle rule deletes or archives the store's objects")
	}
	switch {
	case errors.Is(err, engine.ErrRestored):
		d.fail(check, restored, restoredRemedy)
	case err != nil:
		d.fail(check, "it could not finish: "+err.Error(), "run it again, with the server's version of roomlog")
	case faults == 0:
		d.ok(check, "every index row matches its object (%s)", humanize.IBytes(uint64(read)))
	}
}
