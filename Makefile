SCRIPTS := crates/bootstrap/scripts
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))

.PHONY: help run build test test-all lint docs kafka postgres-installed
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

# A debug build, which shares the slow C libraries with `make test`.
run: postgres-installed ## Build and run the demo; ARGS passes flags to it
	cargo build --locked --workspace
	@exec $(TARGET)/debug/sppd-sync demo $(ARGS)

build: ## Build target/release/sppd-sync
	cargo build --locked --release

test: postgres-installed ## Test on PostgreSQL and the embedded broker
	cargo test --locked --workspace

test-all: postgres-installed build node_modules ## Test the release binary on Apache Kafka and in a browser; needs Java 17, Maven, npm and Chromium
	$(SCRIPTS)/kafka fetch
	TEST_ON_APACHE_KAFKA=1 TEST_BINARY=$(TARGET)/release/sppd-sync \
		cargo test --locked --workspace --test end_to_end -- --include-ignored

lint: node_modules ## Run the formatters, the linters and the scripts' type check; needs npm
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	npm run --silent lint

docs: ## Redraw the machine's diagram and table in the docs
	REDRAW_DOCS=1 cargo test --locked --workspace --test docs

kafka: ## Run an Apache Kafka on 127.0.0.1:9092, for trying `serve`; needs Java 17 and Maven
	@exec $(SCRIPTS)/kafka broker $(TARGET)/kafka 9092

node_modules: package-lock.json
	npm ci --no-audit --no-fund
	@touch $@

postgres-installed:
	@$(SCRIPTS)/fetch-postgres
