//! Tests of `latest` ordering, where a product's newer request supersedes its older requests.

use serde_json::{Value, json};

use crate::world::{Answer::*, *};

const LATEST: (&str, &str) = ("flow.ordering", "latest");

fn states_told(world: &World, request: &str) -> Value {
    column(
        world
            .parties
            .outcomes()
            .iter()
            .map(|outcome| &outcome.json)
            .filter(|each| each["requestId"] == request),
        "state",
    )
}

#[test]
fn of_fifty_versions_of_a_parked_product_only_the_last_is_applied() {
    let world = World::new(&[LATEST]);
    let parties = &world.parties;
    let [replica, _other] = world.start_many();
    parties.power_street(|command| {
        Some(if command["requestId"] == "v0" {
            Fatal
        } else {
            Success
        })
    });
    parties.request("v0", "p");
    parties.outcome("v0", 1);
    replica.post("/flow/pause", WHY);
    (1..=25).for_each(|version| parties.request(&format!("v{version}"), "p"));
    replica.await_stat("/total", 26);
    (26..=50).for_each(|version| parties.request(&format!("v{version}"), "p"));
    parties.request_with("invalid", "p", "[]");
    replica.await_stat("/total", 52);
    replica.post("/flow/resume", WHY);

    assert_eq!(parties.outcome("v50", 1)["state"], "COMPLETED_SUCCESS");
    assert_eq!(
        column(
            parties.commands().iter().map(|each| &each.json),
            "requestId"
        ),
        json!(["v0", "v50"])
    );
    for version in 0..50 {
        let request = format!("v{version}");
        let outcome = parties.outcome(&request, if version == 0 { 2 } else { 1 });
        let stored = replica.find(&request).unwrap();
        assert_eq!(
            json!([outcome["state"], outcome["error"]["code"]]),
            json!(["DISCARDED", "SUPERSEDED"])
        );
        let newer = replica.get(&format!("/transactions/{}", text(&outcome["supersededBy"])));
        assert!(
            newer["sequence"].as_u64() > outcome["sequence"].as_u64()
                && stored["supersededBy"] == newer["id"]
        );
    }
    assert_eq!(replica.rows("v0"), "1 2 4 6 11 A3");
}

#[test]
fn one_in_flight_finishes_its_attempt_and_if_that_fails_sppd_hears_only_of_the_discard() {
    let world = World::new(&[LATEST]);
    let parties = &world.parties;
    let replica = world.start();
    for (answer, rows, state) in [
        (Success, "8", "COMPLETED_SUCCESS"),
        (Retryable, "10 12 A3", "DISCARDED"),
        (Fatal, "11 A3", "DISCARDED"),
    ] {
        let old = format!("old{answer:?}");
        let new = format!("new{answer:?}");
        parties.request(&old, "p");
        let in_flight = replica.await_state(&old, "MESSAGE_PUBLISHED");
        parties.request(&new, "p");
        replica.await_transaction(&new, |waiting| waiting["waitingFor"] == in_flight["id"]);
        parties.answer(&parties.command(&old, 1), answer);
        parties.answer(&parties.command(&new, 1), Success);

        parties.outcome(&new, 1);
        assert_eq!(
            (replica.rows(&old), states_told(&world, &old)),
            (format!("1 2 4 6 {rows}"), json!([state]))
        );
        assert_eq!(parties.outcome(&old, 1)["number"], 1);
    }
}

#[test]
fn a_parking_under_a_lease_is_told_only_if_nothing_is_left_to_supersede_it() {
    let world = World::new(&[LATEST, ("kafka.send_lease", "1h")]);
    let parties = &world.parties;
    let replica = world.start();
    for product in ["kept", "withdrawn"] {
        let old = format!("{product}-old");
        let new = format!("{product}-new");
        parties.request(&old, product);
        replica.await_state(&old, "MESSAGE_PUBLISHED");
        parties.request(&new, product);
        let newer = replica.await_state(&new, "PENDING_PUBLISH");
        // The test sets a send lease directly, to imitate a resend that the broker has not
        // acknowledged yet.
        let lease = |until: &str| {
            world.execute(&format!(
            "SELECT pg_advisory_xact_lock('ledger'::regclass::oid::bigint);
             UPDATE open_transactions SET lease_delivery = 1, lease_until = {until}, wake_at = {until}, timeout_at = NULL
             WHERE has_turn AND product_id = '{product}';
             UPDATE ledger SET intake = intake - 'lastCommit', next_wake_at = (SELECT min(wake_at) FROM open_transactions),
                               next_timeout_at = (SELECT min(timeout_at) FROM open_transactions)"
        ))
        };
        lease("now() + '1h'");
        parties.answer(&parties.command(&old, 1), Fatal);
        replica.await_state(&old, "MAX_RETRIES_REACHED");
        if product == "withdrawn" {
            replica.discard(&newer);
        }
        lease("now()");

        let outcome = parties.outcome(&old, 1);
        let state = if product == "kept" {
            "DISCARDED"
        } else {
            "MAX_RETRIES_REACHED"
        };
        assert_eq!(
            json!([outcome["state"], outcome["number"]]),
            json!([state, 1])
        );
    }
}

#[test]
fn a_newer_request_inherits_the_place_and_the_highest_priority() {
    let world = World::new(&[LATEST, ("flow.max_in_flight", "1")]);
    let parties = &world.parties;
    let replica = world.start();
    replica.post("/flow/pause", WHY);
    let requests = [
        ("a1", "LOW"),
        ("b1", "LOW"),
        ("c1", "NORMAL"),
        ("d1", "HIGH"),
        ("d2", "LOW"),
        ("d3", "LOW"),
        ("a2", "LOW"),
    ];
    for (request, priority) in requests {
        parties.request_labelled(request, &request[..1], json!({ "priority": priority }));
        wait_until("the request", || replica.find(request).is_some());
    }
    assert_eq!(replica.find("d3").unwrap()["priority"], "HIGH");
    parties.power_street(|_| Some(Success));
    replica.post("/flow/resume", WHY);

    replica.await_stat("/states/COMPLETED_SUCCESS", 4);
    assert_eq!(
        column(
            parties.commands().iter().map(|each| &each.json),
            "requestId"
        ),
        json!(["d3", "c1", "a2", "b1"])
    );
}

#[test]
fn a_line_that_grew_under_fifo_is_cleared_by_the_next_request() {
    let world = World::new(&[]);
    let replica = world.start();
    world.parties.power_street(|command| {
        Some(if command["requestId"] == "v0" {
            Fatal
        } else {
            Success
        })
    });
    (0..20).for_each(|version| world.parties.request(&format!("v{version}"), "p"));
    replica.await_stat("/total", 20);
    replica.await_state("v0", "MAX_RETRIES_REACHED");
    replica.stop();

    let replica = world.start_with(&[LATEST]);
    world.parties.request("v20", "p");
    replica.await_state("v20", "COMPLETED_SUCCESS");
    assert_eq!(
        (
            &replica.get("/stats")["states"]["DISCARDED"],
            world.parties.command_count()
        ),
        (&json!(20), 2)
    );
}
