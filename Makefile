SCRIPTS := .tools/scripts
BENCH := .tools/bench
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))

# Debug builds save time on the two slow C libraries. They link the system's OpenSSL if its headers are installed, and
# compile librdkafka without optimisation: its build ignores Cargo's profile, but runs make, which reads GNUMAKEFLAGS.
CARGO := GNUMAKEFLAGS=--eval=%.o:CFLAGS+=-O0 cargo
WORKSPACE := --locked --workspace $(shell pkg-config --atleast-version=3 openssl 2>/dev/null && echo --no-default-features)

# The end-to-end tests often wait for their servers, so one thread for each core would leave the cores idle.
export RUST_TEST_THREADS ?= $(shell echo $$(($$(nproc) + 1)))

SCHEMATHESIS := $(TARGET)/schemathesis/bin/schemathesis
WITH_TOOLS = tools=$$($(SCRIPTS)/fetch-tools) && PATH=$$tools:$$PATH &&
DIST = sppd-sync-$(shell $(TARGET)/release/sppd-sync --version | cut -d' ' -f2)-linux-$(shell uname -m)
NODE_MODULES := crates/adapters-http/node_modules
# The end-to-end tests on Apache Kafka, against the debug binary or against the release binary.
ON_KAFKA := TEST_ON_APACHE_KAFKA=1 SCHEMATHESIS=$(SCHEMATHESIS) $(CARGO) test $(WORKSPACE) --test end_to_end --
ON_RELEASE := TEST_BINARY=$(TARGET)/release/sppd-sync $(ON_KAFKA) --include-ignored

.PHONY: help run build dist test test-all test-release simulate pace soak drain resend sheets interop bench mutants lint docs kafka postgres-installed servers
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

run: postgres-installed ## Build and run the demo; ARGS passes flags to it
	$(CARGO) build $(WORKSPACE)
	@exec $(TARGET)/debug/sppd-sync demo $(ARGS)

build: ## Build target/release/sppd-sync
	cargo build --locked --release

dist: build ## Build a release archive in target/dist, with the binary, the chart and the docs
	mkdir -p $(TARGET)/dist
	tar --create --gzip --file $(TARGET)/dist/$(DIST).tar.gz --owner=0 --group=0 --transform 's,^,$(DIST)/,' \
		README.md docs deploy --directory $(TARGET)/release sppd-sync
	cd $(TARGET)/dist && sha256sum $(DIST).tar.gz | tee $(DIST).tar.gz.sha256

test: postgres-installed ## Test on PostgreSQL and the embedded broker
	$(CARGO) test $(WORKSPACE)

test-all: servers $(NODE_MODULES) $(SCHEMATHESIS) ## Run the tests that `make test` leaves out, on Apache Kafka; .ci/run lists what they need
	$(WITH_TOOLS) $(ON_KAFKA) --ignored --skip soak::
	MINUTES=1 SEED=2 $(ON_KAFKA) --ignored soak:: --nocapture

test-release: servers build $(NODE_MODULES) $(SCHEMATHESIS) ## Run every end-to-end test on the release binary and Apache Kafka
	$(WITH_TOOLS) $(ON_RELEASE) --skip soak::
	$(MAKE) soak MINUTES=1 SEED=2

simulate: ## Simulate 20,000 seeds, or those of SEEDS=41 or SEEDS=0..500
	SEEDS=$(or $(SEEDS),0..20000) cargo test --locked --profile simulation --package sppd-sync-application \
		--test simulation -- every_seed --nocapture

pace: ## Try the adaptive cap, patience and a simulated week on a virtual clock, for 300 seeds
	PACE_SEEDS=300 cargo test --locked --profile simulation --package sppd-sync-domain --test unattended

soak: servers build ## Run three replicas under load and faults, for MINUTES=30 from a new SEED; needs Java 17 and Maven
	MINUTES=$(or $(MINUTES),30) SEED=$(or $(SEED),$$(date +%s)) $(ON_RELEASE) soak:: --nocapture

drain: servers build ## Drain three large backlogs within 256 MiB; needs Java 17, Maven and 10 GB of disk
	FULL_SIZE=1 $(ON_RELEASE) backlogs:: --nocapture --test-threads 1

resend: servers build $(NODE_MODULES) ## Mend 200,000 products in a browser, after Power Street has lost an hour; needs Java 17, Maven and Chromium
	FULL_SIZE=1 $(ON_RELEASE) products::browser::one_resend --nocapture

sheets: servers $(NODE_MODULES) ## Have LibreOffice edit a download in three formats, and renew the tests' copies; needs python3-uno too
	LIBREOFFICE=1 $(ON_KAFKA) --ignored fixing::browser::four_hundred

interop: servers build ## Run two recipes between a real Debezium and a real Spring Kafka listener; needs a JDK and Maven
	.tools/interop/run $(TARGET)/release/sppd-sync

bench: servers build ## Measure speed, memory and storage; PEERS=1 adds two peers, BEFORE=path an earlier binary, and ROUNDS=3 and ONLY=full,latency narrow it; needs Go, a JDK and Maven
	$(if $(PEERS),$(BENCH)/peers/build)
	@$(BENCH)/run -binary $(TARGET)/release/sppd-sync -rounds $(or $(ROUNDS),3) -only "$(ONLY)" -before "$(BEFORE)" $(if $(PEERS),-peers)

mutants: ## Check that the tests of `domain` notice each small change to it; needs cargo-mutants
	cargo mutants --package sppd-sync-domain --output $(TARGET)

lint: $(NODE_MODULES) ## Run the formatters, the linters and the scripts' type check; needs npm, Go, a JDK, Maven and micromamba
	cargo fmt --all --check
	$(CARGO) clippy $(WORKSPACE) --all-targets -- -D warnings
	$(WITH_TOOLS) cargo deny --locked check licenses bans
	$(WITH_TOOLS) shellcheck $$(git grep -lE '^#!.*sh$$')
	npm run --silent --prefix crates/adapters-http lint
	$(SCRIPTS)/lint-go-and-java

docs: ## Redraw the machine's diagram and table in the docs
	REDRAW_DOCS=1 $(CARGO) test $(WORKSPACE) --test docs

kafka: ## Run an Apache Kafka on 127.0.0.1:9092, for trying `serve`; needs Java 17 and Maven
	@exec $(SCRIPTS)/kafka broker $(TARGET)/kafka 9092

$(NODE_MODULES): crates/adapters-http/package-lock.json
	npm ci --prefix $(@D) --no-audit --no-fund
	@touch $@

$(SCHEMATHESIS):
	python3 -m venv $(TARGET)/schemathesis
	$(TARGET)/schemathesis/bin/pip install --quiet schemathesis==4.32.5

servers: postgres-installed
	@$(SCRIPTS)/kafka fetch

postgres-installed:
	@$(SCRIPTS)/fetch-postgres
