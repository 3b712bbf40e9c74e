package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// The longest wait for the next outcome, after which the open requests count as lost.
const patience = 90 * time.Second

type result struct {
	perSecond, p50Ms, p99Ms float64
	worstMs                 float64
	cpuMicros               float64 // of the whole machine, per transaction
	peakMiB                 float64
	storedBytes, walBytes   float64 // per transaction
	idlePercent             float64 // of one core, for the program and PostgreSQL
}

func (r result) String() string {
	return fmt.Sprintf("%.0f a second, %.0f µs of CPU each, %.0f MiB", r.perSecond, r.cpuMicros, r.peakMiB)
}

func measure(ctx context.Context, at site, s scenario) (r result, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stage, err := newStage(ctx, at)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, stage.remove()) }()
	if s.distance > 0 {
		if stage.programPort, err = furtherAway(ctx, stage.programPort, s.distance); err != nil {
			return r, err
		}
	}
	book := newLedger(s)
	parties, err := newParties(ctx, stage, book, s.format())
	if err != nil {
		return r, err
	}
	defer parties.close()
	parties.request(ctx, max(s.backlog, 1), time.Now())
	if err := parties.client.Flush(ctx); err != nil {
		return r, err
	}

	storedBefore, walBefore, err := stage.written()
	if err != nil {
		return r, err
	}
	program, err := start(stage, s, cancel)
	defer program.stop()
	if err != nil {
		return r, err
	}
	// The clock starts at the first outcome, so that starting up and joining the group are not counted.
	if err := book.await(ctx, max(s.backlog-1, 0)); err != nil {
		return r, err
	}
	if s.fixRules > 0 {
		if err := storeFixes(stage, book); err != nil {
			return r, err
		}
	}
	parties.drive(ctx, s, s.warmup)
	began, busy := time.Now(), machineCPU()
	if s.backlog > 0 {
		err = book.await(ctx, 0)
	}
	parties.drive(ctx, s, s.measure)
	ended, busy := time.Now(), machineCPU()-busy
	if err == nil {
		err = book.await(ctx, 0)
	}
	if err := errors.Join(err, book.faults()); err != nil {
		return r, err
	}
	if r, err = book.between(began, ended, busy); err != nil {
		return r, err
	}

	stored, wal, err := stage.written()
	count := float64(book.count())
	r.storedBytes, r.walBytes, r.peakMiB = (stored-storedBefore)/count, (wal-walBefore)/count, program.peakMiB()
	if s.thenIdle && err == nil {
		r.idlePercent, err = idle(ctx, stage, program)
	}
	return r, err
}

// idle first does the upkeep that PostgreSQL would spread over the minutes after a load.
func idle(ctx context.Context, stage *stage, program *program) (float64, error) {
	const span = 20 * time.Second
	if _, err := stage.sql(stage.name, "VACUUM ANALYZE", "CHECKPOINT"); err != nil {
		return 0, err
	}
	roots := append(program.ids(), stage.postmaster)
	before := familyCPU(roots)
	select {
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	case <-time.After(span):
		return 100 * (familyCPU(roots) - before).Seconds() / span.Seconds(), nil
	}
}
