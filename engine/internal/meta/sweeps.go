package meta

import "github.com/roomlog/roomlog/engine/sqldb"

// A Sweep removes what the generations before its own left behind.
type Sweep struct {
	Generation, Started int64
	// Listed is set once the stores have been searched for orphans.
	Listed int64
	// Blocked says that an object which may hold erased bytes still exists.
	Blocked bool
	// Erases says that there are erasures for it to retire.
	Erases bool
}

// InsertSweep records the sweep that starts a generation. If anything was erased
// in the generation before, it dooms every object that may hold those bytes: the
// ones that the index points to, and the ones with bytes that it does not know.
func InsertSweep(b *sqldb.Batch, generation, now int64) {
	b.Exec("INSERT INTO sweeps (generation, started) VALUES ($1, $2)", generation, now)
	b.Exec("UPDATE objects SET damaged = 0 WHERE damaged > 0") // worth another try
	b.Exec(`UPDATE objects SET doomed = $1
		WHERE doomed = 0 AND (kind = 0 OR dead_size > 0) AND EXISTS (SELECT 1 FROM erasures WHERE generation = $2)`,
		generation, generation-1)
	b.Exec(`UPDATE objects SET doomed = $1 WHERE doomed = 0 AND id IN (
		SELECT x.object FROM erasures e CROSS JOIN extents x
		WHERE e.generation = $2 AND x.stream = e.stream AND x.last BETWEEN e.first AND e.last + $3 AND x.first <= e.last)`,
		generation, generation-1, MaxBlockRecords)
}

// LoadSweeps reads the sweeps under way, newest first.
func LoadSweeps(b *sqldb.Batch) *[]Sweep {
	return list(b, `SELECT generation, started, listed,
			EXISTS (SELECT 1 FROM objects WHERE doomed > 0 AND doomed <= s.generation),
			EXISTS (SELECT 1 FROM erasures WHERE generation < s.generation)
		FROM sweeps s ORDER BY generation DESC`,
		func(s *Sweep) []any { return []any{&s.Generation, &s.Started, &s.Listed, &s.Blocked, &s.Erases} })
}

// MarkListed records that no orphan is left from before a generation.
func MarkListed(b *sqldb.Batch, generation int64) {
	b.Exec("UPDATE sweeps SET listed = 1 WHERE generation <= $1", generation)
}

// FinishSweeps removes the sweeps up to a generation, and their erasures.
func FinishSweeps(b *sqldb.Batch, generation int64) {
	b.Exec("DELETE FROM erasures WHERE generation < $1", generation)
	b.Exec("DELETE FROM sweeps WHERE generation <= $1", generation)
}
