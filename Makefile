# Each target does its own set-up. docs/development.md describes them.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X github.com/roomlog/roomlog/server/cli.version=$(VERSION)
GO_MODULES := $(dir $(wildcard go.mod */go.mod))

# The race detector needs cgo, which Go turns off where there is no C compiler.
RACE = $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
NPM := $(shell command -v npm)
GOLANGCI_LINT := $(or $(shell command -v golangci-lint),$(wildcard $(CURDIR)/.tools/bin/golangci-lint),\
	go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2)

export ROOMLOG_TEST_BINARY := $(CURDIR)/bin/roomlog

.PHONY: build run web test test-go test-js lint lint-go lint-js bench clean

build: $(and $(NPM),$(wildcard web/package.json),web)
	CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o bin/roomlog .

run: build
	bin/roomlog serve --demo $(ARGS)

web: node_modules/.package-lock.json
	npm run build

test: test-go $(if $(NPM),test-js)
	@go run ./engine/testenv/cmd/services -missing
	@$(if $(NPM),,echo 'The TypeScript tests were skipped because npm is not installed: install Node.js 20.19 or later')
	@$(if $(RACE),,echo 'The race detector was off because cgo is: install a C compiler')

test-go: build
	go test $(RACE) -count=1 -p 3 -parallel 3 ./... # the tests spend much of their time waiting
	go test -count=1 ./engine/simulation -seeds 200 # too many for the race detector
	go -C bench test -count=1 .

test-js: build node_modules/.package-lock.json
	npm test

# BENCH picks benchmarks by name, as in make bench BENCH=FanOut.
BENCH ?= .
bench: build
	go -C bench test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 1h . -docs $(CURDIR)/docs $(ARGS)

lint: lint-go lint-js

lint-go:
	for module in $(GO_MODULES); do (cd $$module && $(GOLANGCI_LINT) run && go mod tidy -diff) || exit; done

lint-js: node_modules/.package-lock.json
	npm run lint
	npm run typecheck

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

clean:
	rm -rf bin node_modules
