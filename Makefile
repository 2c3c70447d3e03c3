PREFIX  ?= /usr/local
VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo "v0.0.0+$$(git rev-parse --short HEAD 2>/dev/null || echo unknown)")
export SLUIS_SPECS ?= $(abspath ../shared/specs)

NEED    := scripts/need
NPM     := npm --prefix web
MODULES := web/node_modules/.package-lock.json
LINT    := .tools/lint/bin/golangci-lint
STAMP    = -X main.version=$(VERSION)

.PHONY: build run pages test test-tools lint conformance docs install dist clean

build: pages
	go build -ldflags '$(STAMP)' -o bin/sluis ./cmd/sluis

run: build
	@$(NEED) postgres
	bin/sluis dev

pages: $(MODULES)
	$(NPM) run --silent build

$(MODULES): web/package-lock.json
	@$(NEED) npm
	$(NPM) ci --no-audit --no-fund

# -count=1, because Go's test cache cannot see into the gateway that tests start.
test: test-tools
	go test -count=1 ./...

conformance: test-tools
	go test -count=1 -tags conformance $$(grep -rl --include='*_test.go' '^//go:build conformance' test | xargs -n1 dirname | sort -u | sed 's|^|./|')

test-tools: pages
	@$(NEED) postgres pgbouncer nginx chromium curl
	@go -C tools tool -n versitygw >/dev/null

lint: $(MODULES) $(LINT)
	$(LINT) run
	$(NPM) run --silent lint
	$(NPM) run --silent typecheck

$(LINT):
	scripts/install-linter .tools/lint

docs:
	go test ./config -run TestSettingsPage -update

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/sluis '$(DESTDIR)$(PREFIX)/bin/sluis'

dist: pages
	@$(NEED) dpkg-deb
	CGO_ENABLED=0 GOOS=linux go build -trimpath -ldflags '-s -w $(STAMP)' -o dist/sluis ./cmd/sluis
	packaging/pack dist '$(VERSION)' "$$(go env GOARCH)"

clean:
	rm -rf bin dist .tools web/node_modules

BENCH ?= Uploads$$|API
# The published figures are on MinIO. Without micromamba to install it, the store is versitygw.
MINIO := $(if $(shell command -v micromamba),.tools/providers/bin/minio)
.PHONY: bench
bench: test-tools $(MINIO)
	@$(NEED) wrk
	PATH="$$PATH":'$(CURDIR)/.tools/providers/bin' go test ./test/bench -run '^$$' -bench '^Benchmark($(BENCH))' -benchtime 1x -timeout 1h $(if $(MINIO),-minio) $(BENCHFLAGS)

# Runs the bucket's tests and whole uploads against other S3 servers, which it installs from conda-forge.
.PHONY: providers
providers: test-tools .tools/providers/bin/minio
	PATH='$(CURDIR)/.tools/providers/bin':"$$PATH" go test -count=1 -tags providers ./test/providers $(PROVIDERFLAGS)

.tools/providers/bin/minio:
	@command -v micromamba >/dev/null || { echo 'Install micromamba and try again.' >&2; exit 1; }
	micromamba create -q -y -p '$(CURDIR)/.tools/providers' -c conda-forge minio-server=2025.01.20.14.49.07 seaweedfs=4.18 garage=2.2.0

# One package and one heavy test at a time: they measure memory, and count faults against the clock.
SEED ?= 1
RUN  ?= .
.PHONY: faults
faults: test-tools
	go test -count=1 -tags faults -timeout 1h -v ./test/faults -run '$(RUN)' -seed $(SEED)
	go test -count=1 -tags faults -timeout 1h -v ./test/limits -run '$(RUN)'

# The tests, and the gateways that they start, with the race detector.
PACKAGES ?= ./...
.PHONY: race
race: test-tools
	go build -race -o .tools/race/sluis ./cmd/sluis
	SLUIS_BINARY='$(abspath .tools/race/sluis)' go test -count=1 -race -timeout 1h $(PACKAGES) $(RACEFLAGS)

# Go fuzzes one target at a time. It saves an input that fails under testdata/fuzz, where `make test` finds it.
FUZZTIME ?= 20s
.PHONY: fuzz
fuzz: test-tools
	@grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' * | grep '$(RUN)' | sed 's|/[^/]*:func | |' | while read -r package target; do \
		echo "$$package $$target"; go test "./$$package" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x || exit; \
	done
