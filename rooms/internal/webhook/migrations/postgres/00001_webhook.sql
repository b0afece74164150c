-- +goose Up

-- The last offset of each room that the receiver has. No row means none.
CREATE TABLE webhook_positions (
	stream BIGINT PRIMARY KEY,
	sent   BIGINT NOT NULL
) WITH (fillfactor = 80);

-- Has its one row once the history from before webhooks has been passed over.
CREATE TABLE webhook_started (
	id BIGINT PRIMARY KEY
);
