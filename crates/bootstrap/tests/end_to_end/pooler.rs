//! Tests that statements stay prepared on a direct connection but never behind a pooler, where
//! clients share server connections.

use std::{fs, os::unix::fs::MetadataExt, os::unix::process::CommandExt, process::Command};

use crate::world::{Answer::*, *};

const NOTICE: &str = "a pooler shares the database connections";

fn sync_some(world: &World, replica: &Replica) {
    world.parties.power_street(|command| {
        Some(if command["attempt"] == 1 {
            Retryable
        } else {
            Success
        })
    });
    for n in 0..20 {
        world.parties.request_each([n]);
        world.parties.outcome(&format!("r{n}"), 1);
    }
    replica.await_stat("/states/COMPLETED_SUCCESS", 20);
}

#[test]
fn a_direct_connection_keeps_its_statements() {
    let world = World::new(&[]);
    let replica = world.start();
    world.execute(
        "CREATE TABLE uses (count bigint);
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO uses SELECT generic_plans FROM pg_prepared_statements
                WHERE statement LIKE 'UPDATE ledger%';
            RETURN NULL;
         END $$;
         CREATE TRIGGER note AFTER UPDATE ON ledger EXECUTE FUNCTION note()",
    );
    sync_some(&world, &replica);
    assert!(!world.select("SELECT FROM uses WHERE count > 10").is_empty());
    assert!(!replica.process.output().contains(NOTICE));
}

#[test]
#[ignore = "needs PgBouncer: make test-all"]
fn replicas_work_behind_a_pooler_in_transaction_mode() {
    let world = World::new(&[]);
    let folder = world.postgres.folder();
    let owner = world.postgres.folder().metadata().unwrap();
    let settings = format!(
        "[databases]\npostgres = host={0} user=postgres\n\
         [pgbouncer]\nunix_socket_dir = {0}\nlisten_port = 6432\nauth_type = any\n\
         pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n",
        folder.display()
    );
    fs::write(folder.join("pgbouncer.ini"), settings).unwrap();
    let mut command = Command::new("pgbouncer");
    // Debian installs PgBouncer in `/usr/sbin`, and PgBouncer refuses to run as root.
    command.env(
        "PATH",
        format!("{}:/usr/sbin", std::env::var("PATH").unwrap()),
    );
    command.arg(folder.join("pgbouncer.ini")).uid(owner.uid());
    let mut pooler = Process::start(command, world.folder.path());
    pooler.await_output("process up");

    let url = world.postgres.url().replace("port=5432", "port=6432");
    let replicas = [(); 2].map(|()| world.start_with(&[("database.url", &url)]));
    sync_some(&world, &replicas[0]);

    // A large commit is sent in several parts, and a refusal comes in the middle of the pipeline.
    world.execute("ALTER TABLE requests ADD CHECK (product_id <> 'refused')");
    let large = format!(r#"{{"text":"{}"}}"#, "x".repeat(100_000));
    for id in ["refused", "large"] {
        world.parties.request_with(id, id, &large);
    }
    replicas[0].await_stat("/states/COMPLETED_SUCCESS", 21);
    replicas[0].await_stat("/quarantined", 1);

    wait_until("the notice", || {
        replicas
            .iter()
            .any(|replica| replica.process.output().contains(NOTICE))
    });
    for log in replicas.iter().map(|replica| replica.process.output()) {
        assert!(!log.contains("prepared statement"), "{log}");
    }
}
