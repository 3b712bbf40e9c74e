//! Tests of `sppd-sync check`. The cases of denied access are in `secured.rs`.

use crate::world::*;

#[test]
#[ignore = "needs Apache Kafka: make test-all"]
fn check_passes_sound_servers_changes_nothing_and_names_each_fault() {
    let world = World::on(Broker::apache_kafka(), &[], PARTITIONS, &[]);
    let (passed, report) = world.finish("check", &[]);
    assert!(
        passed && report.contains("0001_create_storage is pending"),
        "{report}"
    );
    assert!(
        report
            .lines()
            .any(|line| line.starts_with("WARNING") && line.contains("replication factor of 1"))
    );
    assert!(
        world
            .select("SELECT FROM pg_tables WHERE schemaname = 'public'")
            .is_empty()
    );

    let [small, careless, missing] =
        ["small", "careless", "missing"].map(|name| world.parties.topic(name));
    world
        .broker
        .create_topic(&small, 1, &[("max.message.bytes", "500000")]);
    world.broker.create_topic(
        &careless,
        1,
        &[
            ("cleanup.policy", "compact"),
            ("unclean.leader.election.enable", "true"),
        ],
    );
    assert!(world.finish("migrate", &[]).0);
    world
        .execute("CREATE ROLE reader LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader");
    world.execute("ALTER ROLE reader SET synchronous_commit = off");
    let url = world.postgres.url().replace("user=postgres", "user=reader");
    let wrong = [
        ("database.url", &*url),
        ("kafka.topics.commands", &small),
        ("kafka.topics.outcomes", &careless),
        ("kafka.topics.responses", &missing),
        ("validation.schema", "/nowhere.json"),
    ];
    let (passed, report) = world.finish("check", &wrong);
    let faults: Vec<_> = report
        .lines()
        .filter(|line| line.starts_with("FAULT"))
        .collect();
    let expected = [
        "validation.schema: cannot read",
        "synchronous_commit is 'off'",
        "Grant SELECT, INSERT, UPDATE and DELETE on acknowledgements, activity",
        "small takes records of 500000 bytes",
        "missing is missing. Create it, or correct kafka.topics.responses",
        "unclean.leader.election.enable=false",
        "cleanup.policy=delete",
    ];
    assert!(!passed && faults.len() == expected.len(), "{report}");
    assert!(
        faults
            .iter()
            .zip(expected)
            .all(|(fault, text)| fault.contains(text)),
        "{report}"
    );

    assert!(world.finish("migrate", &[("database.schema", "Sync")]).0);
    let (_, report) = world.finish(
        "check",
        &[
            ("database.url", &url),
            ("database.schema", "Sync"),
            ("http.listen", "nonsense"),
        ],
    );
    assert!(
        report.contains("Grant USAGE on the schema Sync")
            && report.contains("http.listen: must be"),
        "{report}"
    );
}

#[test]
fn check_names_a_table_that_the_role_cannot_read() {
    let world = World::new(&[]);
    assert!(world.finish("migrate", &[]).0);
    world.execute("CREATE ROLE stranger LOGIN");
    let url = world
        .postgres
        .url()
        .replace("user=postgres", "user=stranger");
    let (passed, report) = world.finish("check", &[("database.url", &url)]);
    assert!(
        !passed && report.contains("connected to version"),
        "{report}"
    );
    assert!(report.contains("permission denied for table"), "{report}");
}
