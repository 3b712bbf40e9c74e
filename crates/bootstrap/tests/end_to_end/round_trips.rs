//! Counts each commit's round trips to PostgreSQL, in what a proxy sees the service send.

use std::{collections::HashMap, mem::take};

use serde_json::json;

use crate::world::{Answer::*, *};

/// One database transaction.
#[derive(Debug, Default)]
struct Exchange {
    statements: Vec<String>,
    /// The server answers nothing before a Sync or a simple Query, so the client waited no more
    /// often than it sent one of those.
    round_trips: usize,
    prepares: bool,
}

impl Exchange {
    fn has_ended(&self) -> bool {
        let last = self.statements.last();
        last.is_some_and(|sql| sql == "COMMIT" || sql == "ROLLBACK")
    }

    fn moves_a_transaction(&self) -> bool {
        self.has("INSERT INTO open_transactions") || self.has("WITH written AS")
    }

    fn has(&self, sql: &str) -> bool {
        self.statements.iter().any(|each| each.contains(sql))
    }
}

/// Splits what a client has sent into each message's type and body.
fn messages(mut bytes: &[u8]) -> Vec<(u8, &[u8])> {
    let length = |bytes: &[u8]| Some(u32::from_be_bytes(*bytes.first_chunk()?) as usize);
    // The startup message has no type.
    bytes = length(bytes).and_then(|it| bytes.get(it..)).unwrap_or(&[]);
    let mut messages = Vec::new();
    while let Some((&kind, rest)) = bytes.split_first()
        && let Some((message, rest)) = length(rest).and_then(|it| rest.split_at_checked(it))
    {
        messages.push((kind, &message[4..]));
        bytes = rest;
    }
    messages
}

/// Returns the commits that moved a transaction, and that prepared no statement for the first time.
fn commits(link: &Link) -> Vec<Exchange> {
    let mut commits = Vec::new();
    for sent in link.recorded() {
        let mut prepared = HashMap::new();
        let mut exchange = Exchange::default();
        for (kind, body) in messages(&sent) {
            let text = |at| String::from_utf8_lossy(body.split(|&it| it == 0).nth(at).unwrap());
            match kind {
                b'P' => {
                    exchange.prepares |= !text(0).is_empty();
                    prepared.insert(text(0), text(1));
                }
                b'B' => exchange.statements.push(prepared[&text(1)].to_string()),
                b'S' | b'Q' => exchange.round_trips += 1,
                _ => {}
            }
            if kind == b'S' && exchange.has_ended() {
                let ended = take(&mut exchange);
                if !ended.prepares && ended.moves_a_transaction() {
                    commits.push(ended);
                }
            }
        }
    }
    commits
}

fn start_behind_proxy(world: &World) -> (Replica, Link) {
    let link = database::link_to(&world.postgres);
    link.record();
    let url = database::url_through(std::slice::from_ref(&link));
    let url = format!("{url}?sslmode=disable&gssencmode=disable");
    (world.start_with(&[("database.url", &url)]), link)
}

#[test]
fn a_commit_on_the_main_path_takes_at_most_three_round_trips() {
    const COUNT: usize = 10;
    for ordering in ["fifo", "latest"] {
        let world = World::new(&[("flow.ordering", ordering), ("flow.max_in_flight", "1")]);
        let (replica, link) = start_behind_proxy(&world);
        world.parties.power_street(|_| None);
        let mut version = 0;
        for n in 0..COUNT {
            // The second waits for its turn, and the third for a place in flight.
            let ids = [("a", "p"), ("b", "p"), ("c", "q")].map(|(request, product)| {
                let id = format!("{request}{n}");
                version += 1;
                let labels = json!({ "batch": "week", "sourceVersion": version });
                world.parties.request_labelled(&id, product, labels);
                wait_until("the request", || replica.find(&id).is_some());
                id
            });
            // An operator's commit makes the writer forget what it has in flight.
            if n % 2 == 0 {
                replica.post("/flow/pause", WHY);
                replica.post("/flow/resume", WHY);
            }
            for id in ids {
                let command = world.parties.command(&id, 1);
                world.parties.answer(&command, Success);
                world.parties.outcome(&id, 1);
            }
        }

        let commits = commits(&link);
        assert!(commits.len() > 3 * COUNT, "{} commits", commits.len());
        for commit in &commits {
            assert!(commit.round_trips <= 3, "{ordering}: {commit:#?}");
        }
    }
}

#[test]
fn a_response_loads_nothing_if_no_one_else_has_committed() {
    const COUNT: usize = 20;
    let world = World::new(&[]);
    let (_replica, link) = start_behind_proxy(&world);
    world.parties.power_street(|_| Some(Success));
    for n in 0..COUNT {
        world.parties.request_each([n]);
        world.parties.outcome(&format!("r{n}"), 1);
    }

    let mut commits = commits(&link);
    commits.retain(|each| each.has("INSERT INTO closed_transactions"));
    assert!(commits.len() > COUNT / 2, "{} commits", commits.len());
    for commit in &commits {
        assert_eq!(commit.round_trips, 2, "{commit:#?}");
    }
}
