//! Leases the outcomes that may go out now. Flow control never holds them.

use crate::{
    draft::Draft,
    ports::{Budget, Report, Stored},
};

pub async fn claim_outcomes(draft: &mut Draft, mut budget: Budget) -> Stored<Vec<Report>> {
    if budget.is_spent() {
        return Ok(Vec::new());
    }
    let lease_end = draft.now() + draft.rules.send_lease;

    let mut reports = draft.session.due_outcomes(budget).await?;
    // An acknowledgement that took longer than the lease is still good.
    draft.changes.sent_outcomes.sort_unstable();
    reports.retain(|report| draft.changes.sent_outcomes.binary_search(&(&report.outcome).into()).is_err());
    for report in &reports {
        budget.spend(report.bytes());
        draft.changes.claimed_outcomes.push(((&report.outcome).into(), lease_end));
    }

    // Only a first outcome with no payload can go at once. The store makes a later one due when those before it have
    // been sent.
    for outcome in std::mem::take(&mut draft.outcomes) {
        if outcome.number > 1 || outcome.revision > 1 || budget.is_spent() {
            draft.outcomes.push(outcome);
        } else {
            draft.changes.new_outcomes.push((outcome.clone(), lease_end));
            let report = Report { outcome, payload: None };
            budget.spend(report.bytes());
            reports.push(report);
        }
    }
    Ok(reports)
}
