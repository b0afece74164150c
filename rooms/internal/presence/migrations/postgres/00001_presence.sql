-- +goose Up
-- The tables are unlogged, so they cost no disk sync and signals reach no
-- replica. A crash empties them, and the nodes fill them again.

CREATE UNLOGGED TABLE presence_nodes (
	id   TEXT PRIMARY KEY,
	seq  BIGINT NOT NULL,
	seen TIMESTAMPTZ NOT NULL
);

CREATE UNLOGGED TABLE presence_seats (
	room   TEXT COLLATE "C" NOT NULL,
	member TEXT COLLATE "C" NOT NULL,
	node   TEXT NOT NULL REFERENCES presence_nodes ON DELETE CASCADE,
	PRIMARY KEY (room, member, node)
);
CREATE INDEX presence_seats_by_node ON presence_seats (node, room, member);

CREATE UNLOGGED TABLE presence_bulletins (
	node   TEXT NOT NULL REFERENCES presence_nodes ON DELETE CASCADE,
	seq    BIGINT NOT NULL,
	posted TIMESTAMPTZ NOT NULL,
	body   BYTEA NOT NULL,
	PRIMARY KEY (node, seq)
);
