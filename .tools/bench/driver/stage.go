package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const partitions = 4

var roles = []string{"requests", "commands", "responses", "outcomes"}

// A stage is the topics and the database of one scenario.
type stage struct {
	site
	name, brokers string
	admin         *kadm.Client
	programPort   int // where the program reaches PostgreSQL
}

func newStage(ctx context.Context, at site) (*stage, error) {
	s := &stage{site: at, name: fmt.Sprintf("bench_%d", time.Now().UnixMicro()), brokers: fmt.Sprintf("127.0.0.1:%d", at.port)}
	s.programPort = at.port + 2
	var err error
	if s.admin, err = kadm.NewOptClient(kgo.SeedBrokers(s.brokers)); err != nil {
		return nil, err
	}
	for began := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		if brokers, err := s.admin.ListBrokers(ctx); len(brokers) > 0 {
			break
		} else if ctx.Err() != nil || time.Since(began) > patience {
			return nil, fmt.Errorf("no Kafka at %s: %w", s.brokers, err)
		}
	}
	for _, role := range roles {
		if _, err := s.admin.CreateTopic(ctx, partitions, 1, nil, s.topic(role)); err != nil {
			return nil, fmt.Errorf("creating a topic: %w", err)
		}
	}
	_, err = s.sql("postgres", "CREATE DATABASE "+s.name)
	return s, err
}

func (s *stage) topic(role string) string { return s.name + "-" + role }

func (s *stage) token() string { return "for-loopback-only-" + s.name }

func databaseURL(port int, name string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", port, name)
}

func (s *stage) sql(database string, statements ...string) (string, error) {
	psql := exec.Command("psql", databaseURL(s.port+2, database), "-XqAt", "-F ", "-vON_ERROR_STOP=1")
	for _, statement := range statements {
		psql.Args = append(psql.Args, "-c", statement)
	}
	out, err := psql.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", statements, err, out)
	}
	return string(out), nil
}

// written gives the bytes of the database, and of all the WAL so far.
func (s *stage) written() (stored, wal float64, err error) {
	out, err := s.sql(s.name, "SELECT pg_database_size(current_database()), pg_current_wal_lsn() - '0/0'")
	if err == nil {
		_, err = fmt.Sscan(out, &stored, &wal)
	}
	return stored, wal, err
}

func (s *stage) remove() error {
	defer s.admin.Close()
	_, err := s.sql("postgres", "DROP DATABASE "+s.name+" WITH (FORCE)")
	topics, listing := s.admin.ListTopics(context.Background())
	// Kafka Streams adds its own, under the same prefix.
	ours := slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, s.name) })
	_, deleting := s.admin.DeleteTopics(context.Background(), ours...)
	return errors.Join(err, listing, deleting)
}
