-- +goose Up

-- The last offset of each room that the receiver has. No row means none.
CREATE TABLE webhook_positions (
	stream INTEGER PRIMARY KEY,
	sent   INTEGER NOT NULL
);

-- Has its one row once the history from before webhooks has been passed over.
CREATE TABLE webhook_started (
	id INTEGER PRIMARY KEY
);
