# Go's installer does not put it on the PATH.
export PATH := $(PATH):/usr/local/go/bin

LINT     := .cache/bin/golangci-lint
NFPM     := .cache/bin/nfpm
# For dist. VERSION and MAINTAINER replace what the packages would say.
ARCHES   ?= amd64 arm64 ppc64le
FUZZTIME ?= 5s
# For bench-routing: which benchmarks, and how long a manager may take. FABRICS and ENGINES are lists.
BENCH    ?= Routing|Repair
LIMIT    ?= 5m
# For bench-acm.
ROUNDS   ?= 7
# For bench: which benchmarks, and how often each manager runs.
PARTS    ?= Speed|Doctor|Changes|VPorts|Failover|RepairWithSilentLoss|SlowAgents|FullSubnet|Growth|PathRecord|Watch
RUNS     ?= 3

.PHONY: build dist check-dist quick test peers lint go-test vm vm-stress vm-systemd fuzz bench bench-routing bench-acm clean
.NOTPARALLEL:

build:
	CGO_ENABLED=0 go build -trimpath -o bin/weft ./cmd/weft

dist: $(NFPM)
	scripts/dist $(NFPM) $(ARCHES)

check-dist: dist
	scripts/check-dist

quick:
	scripts/quick $(LINT)

test:
	scripts/all $(LINT)

peers:
	@scripts/peers install

lint: $(LINT)
	scripts/lint $(LINT) $(ARCHES)

go-test:
	scripts/test

vm:
	CGO_ENABLED=0 go test -vet=off -tags vm -count=1 -parallel 2 -timeout 20m ./test/vm

vm-stress:
	go test -tags vm -count=1 -parallel 2 -timeout 2h -v -run Osmtest ./test/vm -stress

vm-systemd: $(NFPM)
	scripts/dist $(NFPM) amd64
	go test -tags vm -count=1 -timeout 20m -v -run Systemd ./test/vm -deb "$$PWD"/dist/weft_*_amd64.deb

fuzz:
	scripts/fuzz $(FUZZTIME)

bench: peers
	go test ./internal/sa -run '^$$' -bench '^Benchmark($(PARTS))$$'
	go test ./test/bench -run '^$$' -bench '^Benchmark($(PARTS))$$' -benchtime 1x -timeout 0 -runs $(RUNS) -limit $(LIMIT)

bench-routing: peers
	go test ./test/bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 0 -fabrics '$(FABRICS)' -engines '$(ENGINES)' -limit $(LIMIT)

bench-acm:
	go test -tags vm -count=1 -timeout 0 -v -run ACMSpeed ./test/vm -rounds $(ROUNDS)

clean:
	rm -rf bin dist .cache

$(LINT): tools/go.mod tools/go.sum
	CGO_ENABLED=0 go build -C tools -buildvcs=false -ldflags=-w -o ../$@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	@touch $@

$(NFPM): tools/dist/go.mod tools/dist/go.sum
	CGO_ENABLED=0 go build -C tools/dist -buildvcs=false -ldflags=-w -o ../../$@ github.com/goreleaser/nfpm/v2/cmd/nfpm
	@touch $@
