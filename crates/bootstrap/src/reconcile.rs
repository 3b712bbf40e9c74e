//! `sppd-sync reconcile`: what an operator runs after restoring the database.

use std::sync::Arc;

use adapters_kafka::{Diagnosis, Replayer};
use anyhow::{Context, Result, anyhow, ensure};
use application::{Operations, Reconciled, ports::Store};
use domain::Id;

use crate::settings::Settings;

pub async fn run(settings: Settings) -> Result<()> {
    let (postgres, kafka) = (Arc::new(settings.database.postgres()?), settings.for_kafka()?);
    let validator = Arc::new(settings.validation.validator()?);
    let members = Diagnosis::new(kafka.clone())?.members().map_err(|cause| anyhow!("Kafka: {cause}"))?;
    ensure!(
        members == 0,
        "the group {} still has consumers. Stop every replica, wait 10 s, and run this again",
        kafka.group_id
    );
    postgres.prepare().await.context("the database cannot be used")?;

    let (store, queries) = (postgres.clone(), postgres);
    let operations = Operations { store, queries, validator, rules: settings.rules(), notes: Arc::default() };
    let done = operations.reconcile(&Replayer::new(&kafka)?).await;
    let Reconciled { advanced, rebuilt, accepted, expired, conflicts } =
        done.context("it was not finished. Start no replica, and run it again")?;

    println!("{advanced} transactions were open in the backup, and have been brought up to date.");
    println!("{rebuilt} were missing from the backup, and have been rebuilt.");
    println!("{accepted} were missing and had not gone out, and have been accepted again.");
    list("are no longer on their topic, and could not be rebuilt", expired);
    list("went out before the restore, and clash with what the service has done since", conflicts);
    println!("The database agrees with the topics. Start the replicas.");
    Ok(())
}

fn list(what: &str, mut requests: Vec<Id>) {
    if !requests.is_empty() {
        println!("These requests {what}. Have SPPD send their products again, with new ids:");
        requests.sort();
        requests.iter().for_each(|id| println!("  {:?}", id.as_str()));
    }
}
