package main

import (
	"fmt"
	"slices"
	"time"
)

// A scenario is one program under one load, on fresh topics and a fresh database.
type scenario struct {
	name     string
	peer     string // a folder of ../peers; empty for sppd-sync
	isBefore bool   // whether it runs the binary of -before
	replicas int
	listen   string // where the API listens, if the scenario calls it
	schema   bool   // whether payloads are validated against the example product schema
	adaptive bool   // whether flow.adaptive is set
	defaults bool   // whether the limit and the backoff are left at their defaults
	searches bool   // whether search.fields is set
	fixRules int    // how many rules of standing fixes are in force
	task     *task  // what an operator does meanwhile
	mappings string // a folder with four programs for CloudEvents, relative to the benchmark's
	against  string // the scenario whose throughput this one is compared with

	window          int // the most requests without an outcome
	rate            int // requests a second; 0 keeps the window full
	warmup, measure time.Duration
	backlog         int  // if set, so many requests are written before the program starts, and none after
	thenIdle        bool // whether to go on and measure the program at rest

	products          int // 0 gives each request its own
	retryable, silent int // percent of first attempts that get a retryable error, and no answer
	timeout           time.Duration
	distance          time.Duration // what a proxy adds to each round trip to PostgreSQL
}

// The broker's own code needs warming, or the first scenario pays for it.
var brokerWarmup = scenario{name: "warm-up", window: 20_000, measure: time.Minute}

var scenarios = append([]scenario{
	full(scenario{name: "full"}),
	full(scenario{name: "errors", against: "full", retryable: 5, silent: 1, timeout: 2 * time.Second}),
	full(scenario{name: "schema", against: "full", schema: true}),
	full(scenario{name: "search", against: "full", searches: true}),
	full(scenario{name: "fixes", against: "full", fixRules: 50_000}),
	full(scenario{name: "adaptive", against: "full", adaptive: true}),
	full(scenario{name: "mapped", against: "full", mappings: "mappings"}),
	full(scenario{name: "everything", against: "full", mappings: "mappings", searches: true, fixRules: 50_000, adaptive: true}),
	full(scenario{name: "recipe", against: "full", mappings: "../../deploy/recipes/cloudevents"}),
	full(scenario{name: "replicas", against: "full", replicas: 2}),
	steady(scenario{name: "latency"}),
	steady(scenario{name: "distant", distance: 2 * time.Millisecond}),
	{name: "backlog", backlog: 200_000},
	{name: "backlog-10x", against: "backlog", backlog: 2_000_000, thenIdle: true},
	{name: "versions", backlog: 2_000, products: 1},
	{name: "versions-10x", against: "versions", backlog: 20_000, products: 1},

	full(scenario{name: "full-before", against: "full", isBefore: true}),
	steady(scenario{name: "latency-before", isBefore: true}),
	steady(scenario{name: "distant-before", distance: 2 * time.Millisecond, isBefore: true}),
	{name: "versions-before", against: "versions", backlog: 2_000, products: 1, isBefore: true},

	{name: "sheets", task: &sheets, schema: true, searches: true, rate: 100, window: 20_000},
	{name: "catalogue", task: &catalogue, searches: true, rate: 100, window: 20_000},

	// Each peer has the window that suits it best, and the time that its JIT compiler needs.
	{name: "streams", peer: "kafka-streams", against: "full", window: 20_000, warmup: time.Minute, measure: 15 * time.Second},
	{name: "streams-latency", peer: "kafka-streams", rate: 100, window: 20_000, warmup: 30 * time.Second, measure: 15 * time.Second},
	{name: "spring", peer: "spring-statemachine", against: "full", window: 200, warmup: 3 * time.Minute, measure: 15 * time.Second},
	{name: "spring-latency", peer: "spring-statemachine", rate: 100, window: 200, warmup: 3 * time.Minute, measure: 15 * time.Second},
}, pacedScenarios...)

func full(s scenario) scenario {
	s.window, s.warmup, s.measure = 20_000, 10*time.Second, 15*time.Second
	return s
}

func steady(s scenario) scenario {
	s.rate, s.window, s.warmup, s.measure = 100, 20_000, 5*time.Second, 15*time.Second
	return s
}

func choose(only []string, withPeers, hasBefore bool) ([]scenario, error) {
	var names []string
	var chosen []scenario
	for _, s := range scenarios {
		names = append(names, s.name)
		if s.isBefore && !hasBefore {
			if slices.Contains(only, s.name) {
				return nil, fmt.Errorf("-only: the scenario %q needs -before", s.name)
			}
		} else if slices.Contains(only, s.name) || len(only) == 0 && (s.peer == "" || withPeers) {
			chosen = append(chosen, s)
		}
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("-only: there is no scenario %q; there are %v", name, names)
		}
	}
	return chosen, nil
}
