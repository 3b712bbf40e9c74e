//! The binary, as real processes on a real PostgreSQL. `make test` runs these on the embedded
//! broker, and `make test-all` on Apache Kafka.
//!
//! Each test has a [`World`](world::World) of its own, which checks the guarantees once more when
//! the test ends.

mod api;
mod audit;
mod backlogs;
mod batches;
mod breaker;
mod check;
mod commands;
mod contract;
mod dashboard;
mod dashboard_faults;
mod deletes;
mod edges;
mod fixing;
mod fuzzing;
mod input;
mod insight;
mod kubernetes;
mod latest;
mod limits;
mod loose_responses;
mod map;
mod mappings;
mod metrics;
mod oauthbearer;
mod oidc;
mod operators;
mod order;
mod outages;
mod own_lag;
mod plans;
mod pooler;
mod products;
mod quarantine;
mod records;
mod repairs;
mod restore;
mod retention;
mod round_trips;
mod running;
mod schema;
mod secured;
mod sessions;
mod soak;
mod timers;
mod traces;
mod unattended;
mod upgrade;
mod world;

use application::testing::guarantees;
