//! `sppd-sync check`: the settings, tried against the real servers.

use std::net::ToSocketAddrs;

use adapters_kafka::Diagnosis;
use anyhow::{Context, Result, ensure};
use application::{
    Finding,
    Severity::{Fault, Fine, Warning},
};

use crate::{settings::Settings, telemetry::Telemetry};

pub async fn run(settings: Settings) -> Result<()> {
    let mut faults = 0;
    let mut report = |subject: &str, findings: Result<Vec<Finding>>| {
        for Finding { severity, text } in findings.unwrap_or_else(|error| vec![Fault.that(format!("{error:#}"))]) {
            faults += usize::from(severity == Fault);
            let word = match severity {
                Fine => "ok",
                Warning => "WARNING",
                Fault => "FAULT",
            };
            println!("{word:<8}{subject}: {text}");
        }
    };
    report("Settings", local(&settings));
    report("PostgreSQL", async { Ok(settings.database.postgres()?.diagnose().await) }.await);
    let max_payload_bytes = settings.validation.max_payload_bytes;
    report("Kafka", async { Ok(Diagnosis::new(settings.for_kafka()?)?.findings(max_payload_bytes).await) }.await);
    if let Ok(Some(oidc)) = settings.auth.oidc() {
        report("OIDC", Ok(vec![oidc.diagnose().await]));
    }
    ensure!(faults == 0, "{faults} {} to fix", if faults == 1 { "fault" } else { "faults" });
    Ok(())
}

/// What `serve` checks before it needs a server.
fn local(settings: &Settings) -> Result<Vec<Finding>> {
    settings.http.listen.to_socket_addrs().context("http.listen: must be HOST:PORT")?;
    settings.auth.tokens()?;
    settings.auth.oidc()?;
    settings.validation.validator()?;
    Telemetry::new(settings)?;
    Ok(vec![Fine.that("the sign-in, the schema and the traces are set up validly")])
}
