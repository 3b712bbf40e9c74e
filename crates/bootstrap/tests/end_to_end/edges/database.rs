//! A database that refuses a row, is slow, is full, or has no connection to spare.

use diesel::connection::SimpleConnection;
use serde_json::json;

use super::start_and_sync;
use crate::world::{Answer::*, *};

/// Makes each of the service's commits run this PL/pgSQL statement, until [`end_trigger`].
fn on_each_commit(world: &World, statement: &str) {
    world.execute(&format!(
        "CREATE FUNCTION upset() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN {statement}; RETURN NULL; END $$;
         CREATE TRIGGER upset AFTER UPDATE ON ledger EXECUTE FUNCTION upset()"
    ));
}

fn end_trigger(world: &World) {
    world.execute("DROP FUNCTION upset CASCADE");
}

#[test]
fn f39_a_row_that_is_refused_is_set_aside_and_named_and_can_be_replayed() {
    let world = World::new(&[]);
    let replica = start_and_sync(&world);
    world.execute("ALTER TABLE requests ADD CONSTRAINT picky CHECK (product_id NOT LIKE 'p_7')");
    world.parties.request_each(1..30);
    replica.await_stat("/states/COMPLETED_SUCCESS", 28);
    replica.await_stat("/quarantined", 2);
    // This one has no other record beside it to show that the database still works.
    world.parties.request_each([37]);
    replica.await_stat("/quarantined", 3);

    let entries = replica.list("/quarantine");
    assert_eq!(
        column(&entries, "reasonCode"),
        json!(vec!["STORAGE_REFUSED"; 3])
    );
    assert!(
        text(&entries[0]["reason"]).contains("\"picky\""),
        "{}",
        entries[0]
    );
    assert_eq!(replica.logged("record quarantined").len(), 3);
    assert_eq!(replica.get("/status")["condition"], "NEEDS_ATTENTION");

    assert_eq!(entries[0]["productId"], "p37");

    let replay = json!({ "reason": "mended", "ids": column(&entries, "id") }).to_string();
    world.execute(
        "ALTER TABLE requests DROP CONSTRAINT picky, ADD CONSTRAINT last CHECK (product_id <> 'p27')",
    );
    let partly = replica.post("/quarantine/replay", &replay);
    assert_eq!([&partly["replayed"], &partly["failed"]], [2, 1]);
    world.execute("ALTER TABLE requests DROP CONSTRAINT last");
    assert_eq!(replica.post("/quarantine/replay", &replay)["replayed"], 1);
    replica.await_stat("/states/COMPLETED_SUCCESS", 31);
    replica.await_condition("WELL");
}

#[test]
fn f39_two_refused_rows_that_arrive_alone_are_no_outage() {
    let world = World::new(&[]);
    start_and_sync(&world).stop();
    world.execute("ALTER TABLE requests ADD CHECK (product_id = 'p0' OR product_id NOT LIKE 'p_')");
    world
        .parties
        .write_afresh("requests", "none", super::requests(1..3));
    world.start().await_stat("/quarantined", 2);
}

#[test]
fn f39_an_error_that_hits_every_row_is_an_outage_and_sets_nothing_aside() {
    let world = World::new(&[]);
    let replica = start_and_sync(&world);
    world.execute("ALTER TABLE requests ADD CONSTRAINT shut CHECK (false) NOT VALID");
    world.parties.request_each(1..30);
    let (condition, message) = replica.await_cause("COMMIT_FAILS");
    assert_eq!(condition, "POSTGRESQL_AWAY");
    assert!(message.contains("\"shut\""), "{message}");

    world.execute("ALTER TABLE requests DROP CONSTRAINT shut");
    replica.await_stat("/states/COMPLETED_SUCCESS", 30);
    assert_eq!(replica.get("/stats")["quarantined"], 0);
}

#[test]
fn a_stored_payload_that_cannot_be_read_parks_alone() {
    let mut world = World::new(&[]);
    world.is_beyond_recovery = true;
    let replica = start_and_sync(&world);
    replica.post("/flow/pause", WHY);
    world.parties.request_each(1..4);
    replica.await_stat("/total", 4);
    world.execute("UPDATE requests SET payload = '{' WHERE request_id = 'r2'");
    replica.post("/flow/resume", WHY);

    replica.await_stat("/states/COMPLETED_SUCCESS", 3);
    let outcome = world.parties.outcome("r2", 1);
    assert_eq!(outcome["state"], "MAX_RETRIES_REACHED");
    assert!(text(&outcome["error"]["message"]).contains("unreadable"));
}

#[test]
fn a_full_disk_is_named_and_loses_nothing() {
    let world = World::new(&[]);
    let replica = start_and_sync(&world);
    on_each_commit(
        &world,
        "RAISE disk_full USING MESSAGE = 'No space left on device'",
    );
    world.parties.request_each(1..30);
    assert!(
        replica
            .await_cause("COMMIT_FAILS")
            .1
            .contains("No space left")
    );

    end_trigger(&world);
    replica.await_stat("/states/COMPLETED_SUCCESS", 30);
    assert_eq!(replica.get("/stats")["quarantined"], 0);
}

#[test]
fn f40_commits_that_outlast_the_handover_are_named_and_mark_nothing_as_sent() {
    let world = World::new(&[("kafka.send_lease", "3s")]);
    let replica = start_and_sync(&world);
    world.parties.power_street(|_| Some(Fatal));
    on_each_commit(&world, "PERFORM pg_sleep(1.1)");
    world.parties.request_each([1]);

    let (condition, message) = replica.await_cause("SLOW_COMMITS");
    assert_eq!(condition, "STALLED");
    assert!(message.contains("raise kafka.send_lease"), "{message}");
    wait_until("a second claim", || {
        !world
            .select("SELECT FROM open_transactions WHERE ticket > 2")
            .is_empty()
    });
    assert_eq!(world.parties.command_count(), 1);

    end_trigger(&world);
    let outcome = world.parties.outcome("r1", 1);
    assert_eq!(
        (&outcome["mayHaveBeenApplied"], &outcome["attempt"]),
        (&json!(false), &json!(1))
    );
    replica.await_condition("NEEDS_ATTENTION");
}

#[test]
fn f43_a_refused_action_keeps_its_connection() {
    let world = World::new(&[]);
    let replica = start_and_sync(&world);
    let done = replica.find("r0").unwrap();
    let mut admin = world.connect();
    let hba = world.postgres.folder().join("data/pg_hba.conf");
    let rules = std::fs::read(&hba).unwrap();
    std::fs::write(&hba, "local all all reject").unwrap();
    admin.batch_execute("SELECT pg_reload_conf()").unwrap();
    wait_until("new connections to be refused", || {
        !database::accepts(&world.postgres)
    });

    for _ in 0..5 {
        replica
            .discard(&done)
            .assert_problem(409, "ILLEGAL_TRANSITION", "");
    }
    world.parties.request_each([1]);
    world.parties.outcome("r1", 1);
    assert_eq!(
        column(&replica.list("/audit"), "accepted"),
        json!(vec![false; 5])
    );

    std::fs::write(&hba, rules).unwrap();
    admin.batch_execute("SELECT pg_reload_conf()").unwrap();
    wait_until("new connections to be accepted", || {
        database::accepts(&world.postgres)
    });
}

/// Stops the replica, and returns the result of a query on the statistics that it has left.
fn statistic(world: &World, replica: Replica, query: &str) -> u64 {
    replica.stop();
    wait_until("its connections to report and end", || {
        let ours = "SELECT FROM pg_stat_activity WHERE application_name = 'sppd-sync'";
        world.select(ours).is_empty()
    });
    world.select(query)[0]["count"].as_u64().unwrap()
}

#[test]
fn f44_the_dead_rows_behind_a_held_snapshot_cost_a_commit_nothing() {
    const VERSIONS: usize = 150;
    let world = World::new(&[]);
    let replica = start_and_sync(&world);
    let mut dump = world.connect();
    dump.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM requests")
        .unwrap();
    // One product's versions go out one by one, so each takes a commit or more.
    (0..VERSIONS).for_each(|n| world.parties.request(&format!("v{n}"), "x"));
    world.parties.outcome(&format!("v{}", VERSIONS - 1), 1);

    let blocks_per_read = "SELECT (heap_blks_hit + heap_blks_read) / (seq_scan + idx_scan) AS count
        FROM pg_statio_user_tables JOIN pg_stat_user_tables USING (relid)
        WHERE relid = 'ledger'::regclass";
    let blocks = statistic(&world, replica, blocks_per_read);
    assert!((1..=4).contains(&blocks), "{blocks} blocks for each read");
}

#[test]
fn f45_the_filter_for_errors_without_a_field_reads_only_what_it_finds() {
    const COUNT: u64 = 60_000;
    let world = World::new(&[]);
    assert!(world.finish("migrate", &[]).0);
    world.execute(&format!(
        r#"INSERT INTO requests (sequence, created_at, id, machine_version, rejected, fingerprint,
                                 request_id, product_id)
           SELECT n, now(), gen_random_uuid(), 2, false, '', n, n FROM generate_series(1, {COUNT}) AS n;
           INSERT INTO closed_transactions
           SELECT n, now(), n, 'NORMAL', 'FATAL_ERROR', 1, 1, 1, 1, 1, 1, 1, 2, false,
                  CASE WHEN n % 5 = 0 THEN jsonb_build_object('code', 'BAD', 'field', '/' || n % 7) END, ''
           FROM generate_series(1, {COUNT}) AS n;
           ANALYZE"#
    ));
    let replica = world.start();
    assert!(replica.list("/transactions?field=null").is_empty());

    let read = "SELECT sum(seq_tup_read + idx_tup_fetch) AS count FROM pg_stat_user_tables
        WHERE relname IN ('requests', 'closed_transactions')";
    let rows = statistic(&world, replica, read);
    assert!(rows < COUNT / 100, "{rows} rows were read");
    world.execute("TRUNCATE requests, closed_transactions");
}
