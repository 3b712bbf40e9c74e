package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A program is the replicas under test.
type program struct {
	replicas []*os.Process
	running  sync.WaitGroup
}

// start returns what it has started even with an error, so that it can be stopped.
func start(stage *stage, s scenario, onExit func(error)) (*program, error) {
	p := &program{}
	for range max(s.replicas, 1) {
		cmd := exec.Command(stage.binary, "serve")
		if s.isBefore {
			cmd = exec.Command(stage.before, "serve")
		} else if s.peer != "" {
			cmd = exec.Command(filepath.Join(stage.folder, "peers", s.peer, "run"))
		}
		cmd.Stdout, cmd.Stderr, cmd.Env = os.Stderr, os.Stderr, environment(stage, s)
		if err := cmd.Start(); err != nil {
			return p, err
		}
		p.replicas = append(p.replicas, cmd.Process)
		s.listen = "" // Only the first is called.
		p.running.Go(func() { onExit(fmt.Errorf("the program ended early: %v", cmd.Wait())) })
	}
	return p, nil
}

func environment(stage *stage, s scenario) []string {
	settings := map[string]string{
		"DATABASE__URL":           databaseURL(stage.programPort, stage.name),
		"KAFKA__BROKERS":          stage.brokers,
		"KAFKA__GROUP_ID":         stage.name,
		"RETRY__RESPONSE_TIMEOUT": cmp.Or(s.timeout, 30*time.Second).String(),
		"RETRY__INITIAL_BACKOFF":  "100ms",
		"FLOW__MAX_IN_FLIGHT":     "20000",
		"HTTP__LISTEN":            cmp.Or(s.listen, "127.0.0.1:0"),
		"LOG__LEVEL":              "warn",
		"AUTH__TOKENS__0__NAME":   "bench",
		"AUTH__TOKENS__0__ROLE":   "operator",
		"AUTH__TOKENS__0__TOKEN":  stage.token(),
	}
	for _, role := range roles {
		settings["KAFKA__TOPICS__"+strings.ToUpper(role)] = stage.topic(role)
	}
	if s.task != nil {
		settings["LOG__LEVEL"] = "error" // Each transaction that parks is a warning.
	}
	if s.adaptive {
		settings["FLOW__ADAPTIVE"] = "true"
	}
	if s.defaults {
		delete(settings, "FLOW__MAX_IN_FLIGHT")
		delete(settings, "RETRY__INITIAL_BACKOFF")
	}
	if s.schema {
		settings["VALIDATION__SCHEMA"] = filepath.Join(stage.folder, "../../deploy/product.schema.json")
	}
	if s.searches {
		settings["SEARCH__FIELDS__0"], settings["SEARCH__FIELDS__1"] = "/name", "/ean"
	}
	if s.mappings != "" {
		for _, message := range []string{"request", "command", "response", "outcome"} {
			settings["MAPPING__"+strings.ToUpper(message)] = filepath.Join(stage.folder, s.mappings, message+".jq")
		}
	}
	all := os.Environ()
	for name, value := range settings {
		all = append(all, "SPPD_SYNC__"+name+"="+value)
	}
	if s.rate > 0 {
		all = append(all, "COMMIT_MS=10") // Kafka Streams shows its output only when it commits.
	}
	return all
}

func (p *program) ids() (ids []int) {
	for _, replica := range p.replicas {
		ids = append(ids, replica.Pid)
	}
	return ids
}

func (p *program) peakMiB() (total float64) {
	for _, id := range p.ids() {
		total += peakMiB(id)
	}
	return total
}

func (p *program) stop() {
	signal := func(signal os.Signal) {
		for _, replica := range p.replicas {
			_ = replica.Signal(signal) // It may have ended already.
		}
	}
	signal(syscall.SIGTERM)
	defer time.AfterFunc(10*time.Second, func() { signal(os.Kill) }).Stop()
	p.running.Wait()
}
