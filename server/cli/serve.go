package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/roomlog/roomlog/server"
)

// gcPercent is half of Go's default. Most of a node's heap is caches, which hold no
// pointers and so cost the collector little, and would otherwise count twice.
const gcPercent = 50

type serveCommand struct {
	Listen  listenFlags  `embed:"" group:"Network"`
	Metrics metricsFlags `embed:"" group:"Network"`
	Storage storageFlags `embed:"" group:"Storage"`
	Auth    authFlags    `embed:"" group:"Tokens"`
	Service serviceFlags `embed:"" group:"Service"`
	Limits  limitFlags   `embed:"" group:"Limits"`
	Engine  engineFlags  `embed:"" group:"Tuning"`
	Log     logFlags     `embed:"" group:"Logging"`
}

func (serveCommand) Help() string {
	return `Examples:

	roomlog serve
	roomlog serve --store s3://chat/prod
	roomlog serve --listen :8080 --meta postgres://db/chat --store s3://chat/prod --jwt-secret "$SECRET"`
}

// keepsSecret reports whether the JWT secret is the one in the data folder.
func (c *serveCommand) keepsSecret() bool { return c.Auth.JWTSecret == "" && !c.Storage.clustered() }

// Run makes the cheapest checks first, so that most mistakes leave nothing behind.
func (c *serveCommand) Run(ctx context.Context, console *console) (err error) {
	log := c.Log.logger(console.err)
	authConfig, err := c.Auth.config(c.Storage.clustered())
	if err := cmp.Or(c.Storage.check(), err, c.Engine.check(), c.Service.check(), c.Limits.check()); err != nil {
		return err
	}
	if c.Service.Demo && c.Auth.JWTSecret == "" && !c.keepsSecret() {
		return errors.New("--demo signs tokens of its own: pass --jwt-secret too")
	}

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	gate := newGate()
	listener, err := c.Listen.listen(ctx, gate, log)
	if err != nil {
		return err
	}
	defer listener.close()
	metrics := server.NewMetrics()
	metricsGreeting, stopMetrics, err := c.Metrics.serve(ctx, metrics, log)
	if err != nil {
		return err
	}
	defer stopMetrics()

	storage, err := c.Storage.open(ctx, c.keepsSecret())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, storage.close()) }()
	if c.keepsSecret() {
		secret, err := keptSecret(c.Storage.Data)
		if err != nil {
			return err
		}
		authConfig.Secrets = slices.Insert(authConfig.Secrets, 0, secret)
	}
	serverConfig := c.Service.config(c.Limits, log)
	if serverConfig.Verifier, err = newVerifier(ctx, authConfig, log); err != nil {
		return err
	}
	serverConfig.Metrics, serverConfig.Version = metrics, buildVersion()
	engineConfig := metrics.Instrument(c.Engine.apply(storage.config))
	engineConfig.Logger = log

	n := &node{listener: listener, gate: gate, log: log, out: console.out, greeting: c.greeting(listener.url) + metricsGreeting}
	n.drainDelay = time.Duration(c.Listen.DrainDelay)
	if c.Service.Demo {
		n.demoSecret = authConfig.Secrets[0]
	}
	return n.run(ctx, engineConfig, serverConfig)
}
