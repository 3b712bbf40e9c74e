// Command driver plays SPPD and Power Street around sppd-sync and its peers, and prints what it measured.
// It checks every command and outcome, and exits with 1 if one is lost, changed or out of order.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
)

// A site is the machine's side of a run: the servers that ../run started, and the programs.
type site struct {
	port, postmaster int
	binary, before   string
	folder           string
}

func main() {
	// The driver shares the machine with what it measures, so it stays light.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(400)

	var at site
	flag.IntVar(&at.port, "port", 0, "Kafka's port; PostgreSQL's is two higher")
	flag.IntVar(&at.postmaster, "postmaster", 0, "PostgreSQL's process id")
	flag.StringVar(&at.folder, "folder", "", "the folder that holds the peers")
	flag.StringVar(&at.binary, "binary", "", "the sppd-sync to measure")
	flag.StringVar(&at.before, "before", "", "an earlier sppd-sync to compare it with")
	rounds := flag.Int("rounds", 3, "how often to run each scenario")
	only := flag.String("only", "", "the scenarios to run, with commas between")
	withPeers := flag.Bool("peers", false, "also run Kafka Streams and Spring Statemachine")
	flag.Parse()

	chosen, err := choose(strings.FieldsFunc(*only, func(r rune) bool { return r == ',' }), *withPeers, at.before != "")
	if err == nil {
		err = run(at, chosen, *rounds)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(at site, chosen []scenario, count int) error {
	if count < 1 {
		return fmt.Errorf("-rounds must be at least 1, and is %d", count)
	}
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()

	fmt.Fprintln(os.Stderr, "warming the broker up")
	if _, err := measure(ctx, at, brokerWarmup); err != nil {
		return fmt.Errorf("%s: %w", brokerWarmup.name, err)
	}
	// A task takes long and has figures of its own, so it runs once, after the rounds.
	isTask := func(s scenario) bool { return s.task != nil }
	if loads := slices.DeleteFunc(slices.Clone(chosen), isTask); len(loads) > 0 {
		if err := runRounds(ctx, at, loads, count); err != nil {
			return err
		}
	}
	for _, s := range chosen {
		if isTask(s) {
			fmt.Printf("\n%s\n", s.name)
			if err := measureTask(ctx, at, s, os.Stdout); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return nil
}

func runRounds(ctx context.Context, at site, chosen []scenario, count int) error {
	rounds := make([]round, count)
	for i := range rounds {
		rounds[i] = round{}
		for _, s := range chosen {
			r, err := measure(ctx, at, s)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			fmt.Fprintf(os.Stderr, "round %d of %d, %s: %s\n", i+1, count, s.name, r)
			rounds[i][s.name] = r
		}
	}
	return report(os.Stdout, chosen, rounds)
}
