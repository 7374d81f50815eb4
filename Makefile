PREFIX    ?= $(HOME)/.local
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
DIST      ?= dist
FUZZTIME  ?= 2m

# The newest release in the changelog, and the commit if there is one.
RELEASE := $(shell sed -n 's/^\#\# \[*\([0-9][0-9.]*\).*/\1/p' CHANGELOG.md | head -n 1)
VERSION ?= $(RELEASE)$(addprefix +,$(shell git describe --always --dirty --exclude '*' 2>/dev/null))

BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags '-s -w -X main.version=$(VERSION)'
TEST  := go test -count=1 $(TESTFLAGS)
TAGS  := live,install,bench,eval

.PHONY: build run install uninstall dist test test-live test-install test-eval stress lint bench eval clean help

build: ## build bin/minion
	$(BUILD) -o bin/minion ./minion

run: build ## start minion, and a server if none answers (ARGS, MODEL)
	@scripts/with-server bin/minion $(ARGS)

install: build ## install the binary, completions and manual (PREFIX, DESTDIR)
	scripts/install bin/minion "$(DESTDIR)$(PREFIX)"
	@case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo "Add $(PREFIX)/bin to your PATH." ;; esac

uninstall: ## remove what install put there
	cd "$(DESTDIR)$(PREFIX)" && rm -rf bin/minion share/doc/minion share/bash-completion/completions/minion \
		share/zsh/site-functions/_minion share/fish/vendor_completions.d/minion.fish

dist: $(PLATFORMS:%=dist-%) ## make an archive for each platform, and SHA256SUMS (PLATFORMS, DIST)
	cd "$(DIST)" && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) minion-$(VERSION)-*.tar.gz >SHA256SUMS

dist-%: build
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) $(BUILD) -o bin/minion-$* ./minion
	scripts/install bin/minion-$* "$(DIST)/minion-$(VERSION)-$*"
	cd "$(DIST)" && tar -czf minion-$(VERSION)-$*.tar.gz minion-$(VERSION)-$* && rm -r minion-$(VERSION)-$*

test: ## run the tests that need only Go (TESTFLAGS)
	$(TEST) -timeout 20m ./...

test-live: build ## drive the binary against a real llama-server, and Ollama if it is installed
	$(TEST) -timeout 20m -v -tags live -run '^TestLive' ./tests

test-install: ## install from an archive and from a clone, and run a task with each
	$(TEST) -timeout 20m -v -tags install -run '^TestInstall' ./tests

test-eval: ## check the tasks and the scoring of make eval, with no model
	$(TEST) -tags eval -run '^TestEval.' ./tests

stress: ## run the stress tests at full length, and every fuzz target (FUZZTIME)
	$(TEST) -timeout 0 -v -run '^TestStress' ./tests -args -stress.turns 1000 -stress.kills 200
	scripts/fuzz $(FUZZTIME)

lint: ## check the Go, shell and Python code
	go vet -tags $(TAGS) ./...
	scripts/tool golangci-lint run --allow-parallel-runners --build-tags $(TAGS)
	scripts/tool shellcheck --external-sources --source-path=scripts .ci/run $$(grep -l '^#.*bash' scripts/*)
	scripts/tool ruff check --no-cache scripts
	scripts/tool ruff format --no-cache --check scripts
	scripts/tool mypy --strict --cache-dir /dev/null scripts

bench: ## measure minion beside pi, crush and ripgrep (ONLY, ARGS)
	$(TEST) -timeout 0 -v -tags bench -run '^TestBench$(ONLY)' ./tests -args $(ARGS)

eval: build ## give your server's model the task suite (ONLY, ARGS, MODEL)
	@scripts/with-server $(TEST) -timeout 0 -v -tags eval -run '^TestEval$$/$(ONLY)' ./tests -args $(ARGS)

clean: ## remove bin and dist
	rm -rf bin dist

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F '|' '{ printf "%-13s %s\n", $$1, $$2 }'
