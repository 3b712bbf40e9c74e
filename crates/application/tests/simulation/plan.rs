//! The plan that a seed draws before its run: the settings, the traffic, and the probability of
//! each fault.

use std::time::Duration;

use application::Rules;
use domain::{
    Approval, FlowPolicy, Limits, Ordering, Priority, ProductRequest, RetryPolicy, Unattended,
    Window, Windows,
};
use jiff::{
    civil::{Time, Weekday},
    tz::TimeZone,
};

use crate::dice::{chance, millis, one_of, rarely, up_to};

#[derive(Clone, Debug)]
pub struct Plan {
    pub rules: Rules,
    pub unattended: Unattended,
    /// How many receivers are notified.
    pub receivers: usize,
    pub replicas: usize,
    pub partitions: usize,
    /// How long the traffic and the faults last.
    pub length: Duration,
    pub requests: usize,
    pub products: usize,
    pub operators: usize,
    pub approval: Approval,
    pub slowest_call: Duration,
    pub echo: Echo,
    /// The mappings are fixed this long before the faults stop.
    pub time_with_mended_mappings: Duration,
    /// Whether it is the database, and not the mapping, that fails on faulty requests until then.
    pub refuses_rows: bool,
    /// A bug in what the store tells of a product. Only the test of the checker plants one.
    pub planted_bug: Option<fn(&mut Vec<ProductRequest>)>,
    /// A bug that makes each replica believe that no other has committed, and so trust the
    /// transactions that it remembers. Only the test of the checker plants it.
    pub hides_other_commits: bool,
    /// The probability that a request has a source version. Some of those are out of order.
    pub versioned: f64,
    /// The probability that a request is invalid.
    pub invalid: f64,
    /// The probability that a request deletes its product.
    pub delete: f64,
    /// The probability of a record that needs a mapping, such as a record of several messages.
    pub odd_record: f64,
    /// The probability that a mapping fails on a payload or an outcome, until the mappings are
    /// fixed.
    pub unmappable: f64,
    /// The probability that SPPD follows a request with a repeat, a reused id or garbage.
    pub odd_request: f64,
    /// The probability that a payload has the unit that Power Street always refuses.
    pub refused_unit: f64,
    /// The probability that Power Street answers a command with a retryable error.
    pub retryable_error: f64,
    /// The probability that Power Street does not answer a command.
    pub silence: f64,
    /// The probability that a response is late, or comes with a second response.
    pub odd_response: f64,
    /// The probability that a replica crashes during a call to a port.
    pub crash: f64,
    /// The probability that a database call or its answer is lost.
    pub lost_call: f64,
    /// The probability that a send to Kafka is not acknowledged promptly.
    pub odd_send: f64,
    /// The probability that an outage, a freeze, a stop or a rebalance begins in each tenth of a
    /// second.
    pub upset: f64,
}

/// The fields by which Power Street's response identifies the command that it answers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Echo {
    MessageId,
    SequenceAndRevision,
    Sequence,
    Product,
}

impl Plan {
    pub fn draw() -> Self {
        let retry = RetryPolicy {
            max_attempts: one_of(&[1, 2, 3, 5]),
            response_timeout: millis(100..=4000),
            initial_backoff: millis(1..=500),
            max_backoff: millis(500..=2000),
        };
        let limits = Limits {
            max_in_flight: one_of(&[1, 2, 5, 20, 5000, 5000]),
            max_per_second: chance(0.3).then(|| one_of(&[3, 10, 100])),
        };
        let flow = FlowPolicy {
            limits,
            cooldown: chance(0.7).then(|| millis(100..=3000)),
        };
        let ordering = one_of(&[Ordering::Fifo, Ordering::Latest]);
        let length = millis(2000..=20_000);
        let loose = [Echo::SequenceAndRevision, Echo::Sequence, Echo::Product];
        Self {
            rules: Rules {
                retry,
                flow,
                ordering,
                send_lease: millis(1000..=5000),
            },
            unattended: Unattended {
                adaptive: chance(0.4),
                patience: chance(0.3).then(|| millis(500..=30_000)),
                windows: Windows((0..one_of(&[0, 0, 0, 1, 2])).map(draw_window).collect()),
            },
            receivers: one_of(&[0, 0, 1, 2]),
            replicas: fastrand::usize(1..=3),
            partitions: fastrand::usize(1..=4),
            length,
            requests: fastrand::usize(1..=120),
            products: one_of(&[1, 3, 10, 40, 200]),
            operators: fastrand::usize(0..=3),
            approval: Approval {
                above: chance(0.3).then(|| one_of(&[1, 3])),
            },
            slowest_call: one_of(&[millis(1..=3), millis(1..=20)]),
            echo: if chance(0.6) {
                Echo::MessageId
            } else {
                one_of(&loose)
            },
            time_with_mended_mappings: up_to(length),
            refuses_rows: chance(0.3),
            planted_bug: None,
            hides_other_commits: false,
            versioned: one_of(&[0.0, 0.0, 0.7, 1.0]),
            invalid: rarely(0.3),
            delete: rarely(0.3),
            odd_record: rarely(0.4),
            unmappable: rarely(0.3),
            odd_request: rarely(0.4),
            refused_unit: rarely(0.6),
            retryable_error: rarely(0.5),
            silence: rarely(0.3),
            odd_response: rarely(0.5),
            crash: rarely(0.004),
            lost_call: rarely(0.03),
            odd_send: rarely(0.4),
            upset: rarely(0.1),
        }
    }
}

/// The virtual clock starts at 08:00 UTC.
fn draw_window(number: usize) -> Window {
    let from = Time::constant(8, 0, 0, 0) + millis(0..=10_000);
    Window {
        name: number.to_string(),
        days: Weekday::Monday.cycle_forward().take(7).collect(),
        from,
        to: from + millis(1..=15_000),
        zone: TimeZone::UTC,
        max_per_second: one_of(&[0, 0, 2, 20]),
        priorities: Priority::ALL
            .iter()
            .copied()
            .filter(|_| chance(0.8))
            .collect(),
    }
}
