package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// maxPrepared bounds a connection's statements, should a caller build SQL anew
// for each call.
const maxPrepared = 512

var errSQLiteClosed = errors.New("the database is closed")

// A sqlitePool holds the connections that are not in use.
type sqlitePool chan *sqliteConn

func (p sqlitePool) fill(ctx context.Context, db *sql.DB, setup string) error {
	for range cap(p) {
		conn, err := db.Conn(ctx)
		if err != nil {
			return err
		}
		p.put(&sqliteConn{conn: conn, prepared: map[string]*sql.Stmt{}})
		if _, err := conn.ExecContext(ctx, setup); err != nil {
			return err
		}
	}
	return nil
}

func (p sqlitePool) take(ctx context.Context) (*sqliteConn, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	select {
	case c, open := <-p:
		if !open {
			return nil, errSQLiteClosed
		}
		return c, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for the database: %w", ctx.Err())
	}
}

func (p sqlitePool) put(c *sqliteConn) { p <- c }

// close waits for count connections to come back, and closes them.
func (p sqlitePool) close(count int) {
	for range count {
		if c, open := <-p; open {
			c.forgetStatements()
			_ = c.conn.Close() // only hands it back to the sql.DB
		} else {
			return
		}
	}
	close(p)
}

func (p sqlitePool) begin(ctx context.Context, statement string) (Tx, error) {
	conn, err := p.take(ctx)
	if err != nil {
		return nil, err
	}
	tx := &sqliteTx{pool: p, conn: conn}
	if err := conn.exec(statement); err != nil {
		tx.Rollback()
		return nil, statementError(statement, err)
	}
	return tx, nil
}

func (p sqlitePool) transact(ctx context.Context, begin string, b *Batch) error {
	tx, err := p.begin(ctx, begin)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	return tx.Commit(ctx, b)
}

type sqliteTx struct {
	pool sqlitePool
	conn *sqliteConn // nil once the transaction has ended
}

func (t *sqliteTx) Run(ctx context.Context, b *Batch) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for _, s := range b.runnable() {
		if err := t.conn.run(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (t *sqliteTx) Commit(ctx context.Context, b *Batch) error {
	if err := t.Run(ctx, b); err != nil {
		return err
	}
	if err := t.conn.exec("COMMIT"); err != nil {
		return statementError("COMMIT", err)
	}
	t.release()
	return nil
}

func (t *sqliteTx) Rollback() {
	if t.conn != nil {
		_ = t.conn.exec("ROLLBACK") // fails if an error has rolled it back already
		t.release()
	}
}

func (t *sqliteTx) release() {
	t.pool.put(t.conn)
	t.conn = nil
}

// A sqliteConn keeps its statements prepared. They run without a context, which
// the driver would watch with a goroutine for each. SQLite waits for nothing but
// the disk, so checking between statements is enough.
type sqliteConn struct {
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
}

func (c *sqliteConn) run(ctx context.Context, s *step) error {
	text := s.sql
	if s.bulk != nil {
		text = s.bulk.SQLite
	}
	for _, args := range s.rows {
		err := ctx.Err()
		if err == nil && s.scan == nil {
			err = c.exec(text, args...)
		} else if err == nil {
			err = c.query(text, s, args)
		}
		if err != nil {
			return statementError(text, err)
		}
	}
	return nil
}

func (c *sqliteConn) exec(text string, args ...any) error {
	statement, err := c.prepare(text)
	if err != nil {
		return err
	}
	_, err = statement.ExecContext(context.Background(), args...)
	return err
}

func (c *sqliteConn) query(text string, s *step, args []any) error {
	statement, err := c.prepare(text)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(context.Background(), args...)
	if err != nil {
		return err
	}
	return cmp.Or(s.scanAll(rows), rows.Err(), rows.Close())
}

func (c *sqliteConn) prepare(text string) (*sql.Stmt, error) {
	if statement, ok := c.prepared[text]; ok {
		return statement, nil
	}
	if len(c.prepared) >= maxPrepared {
		c.forgetStatements()
	}
	statement, err := c.conn.PrepareContext(context.Background(), text)
	if err != nil {
		return nil, err
	}
	c.prepared[text] = statement
	return statement, nil
}

func (c *sqliteConn) forgetStatements() {
	for _, statement := range c.prepared {
		_ = statement.Close() // repeats the statement's last error at most
	}
	clear(c.prepared)
}
