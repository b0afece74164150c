-- +goose Up

-- What each node last said of itself, as JSON. Seen is by the database's clock.
CREATE TABLE nodes (
	id     TEXT PRIMARY KEY,
	seen   TIMESTAMPTZ NOT NULL,
	report TEXT NOT NULL
) WITH (fillfactor = 50);
