//! G3 and G4: how each transaction moved, and where it ended.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{
    Case, Entry, Transaction, Verdict,
    case::{Response, Status, delivery},
};

const WAITING: &[&str] = &["PENDING_PUBLISH", "PENDING_RETRY_PUBLISH", "MAX_RETRIES_REACHED"];

/// Each row, the states that it leaves, and the one that it enters.
const ROWS: &[(&str, &[&str], &str)] = &[
    ("1", &[""], "NEW"),
    ("2", &["NEW"], "PENDING_PUBLISH"),
    ("3", &["NEW"], "FATAL_ERROR"),
    ("4", &["PENDING_PUBLISH"], "MESSAGE_PUBLISHED"),
    ("5", &["PENDING_PUBLISH"], "RETRYABLE_FAILURE"),
    ("6", &["MESSAGE_PUBLISHED"], "PROCESSING_RESPONSE"),
    ("7", &["MESSAGE_PUBLISHED"], "RETRYABLE_FAILURE"),
    ("8", &["PROCESSING_RESPONSE"], "COMPLETED_SUCCESS"),
    ("9", &["PROCESSING_RESPONSE"], "COMPLETED_SUCCESS_CORRECTED"),
    ("10", &["PROCESSING_RESPONSE"], "RETRYABLE_FAILURE"),
    ("11", &["PROCESSING_RESPONSE"], "MAX_RETRIES_REACHED"),
    ("12", &["RETRYABLE_FAILURE"], "PENDING_RETRY_PUBLISH"),
    ("13", &["RETRYABLE_FAILURE"], "MAX_RETRIES_REACHED"),
    ("14", &["PENDING_RETRY_PUBLISH"], "PENDING_PUBLISH"),
    ("15", &["MAX_RETRIES_REACHED"], "MANUAL_CORRECTION_PENDING_PUBLISH"),
    ("16", &["MANUAL_CORRECTION_PENDING_PUBLISH"], "PENDING_PUBLISH"),
    ("A1", WAITING, "PROCESSING_RESPONSE"),
    ("A2", WAITING, "DISCARDED"),
    ("A3", WAITING, "DISCARDED"),
];

pub fn each_is_one_chain(case: &Case) -> Verdict {
    for Transaction { id, state, corrections, history, .. } in case.transactions() {
        let (mut at, mut attempt, mut revision, mut delivery) = ("", 0, 1, 0);
        for (index, entry) in history.iter().enumerate() {
            let is_a_row = ROWS.iter().any(|&(row, from, to)| row == entry.row && from.contains(&at) && to == entry.to);
            let is_next = entry.number == index + 1 && entry.from.as_deref().unwrap_or_default() == at;
            require!(is_a_row && is_next, "{id} went from {at:?} by {entry:?}");

            at = &entry.to;
            if at == "PENDING_PUBLISH" {
                (attempt, delivery) = (attempt + 1, delivery + 1);
            } else if entry.row == "15" {
                (attempt, revision) = (0, revision + u32::from(entry.revision > revision));
            }
            let counted = (entry.attempt, entry.revision, entry.delivery) == (attempt, revision, delivery);
            let fits_revision = entry.row != if revision == 1 { "9" } else { "8" };
            require!(counted && fits_revision, "{id} has the wrong counters in {entry:?}");
        }
        require!(state == at, "{id} is {state}, and its history ends in {at:?}");
        require!(corrections + 1 == revision as usize, "{id} does not have its {revision} revisions");
    }
    Ok(())
}

pub fn only_responses_that_count_move_them(case: &Case) -> Verdict {
    let written: HashSet<_> = case.responses.iter().map(|(record, _)| &*record.value).collect();
    for transaction in case.transactions() {
        let judged = transaction.history.windows(2).filter(|pair| pair[0].to == "PROCESSING_RESPONSE");
        for pair in judged {
            let raw = pair[0].response.as_deref().unwrap_or_default();
            let response = serde_json::from_str(raw).ok().filter(|_| written.contains(raw));
            let counts = response.is_some_and(|response| counts(transaction, &response, &pair[0], &pair[1]));
            require!(counts, "{} took rows {} and {} on {:?}", transaction.id, pair[0].row, pair[1].row, pair[0]);
        }
    }
    Ok(())
}

fn counts(transaction: &Transaction, response: &Response, received: &Entry, verdict: &Entry) -> bool {
    let answered = transaction.start_of(delivery(response.message_id));
    let Some(answered) = answered.filter(|_| response.message_id.starts_with(&transaction.id)) else { return false };
    let is_awaited = received.row == "6" && answered.delivery == received.delivery;
    match response.status {
        Status::Success => answered.revision == received.revision && verdict.is_final(),
        Status::RetryableError => is_awaited && verdict.row == "10",
        Status::FatalError => is_awaited && verdict.row == "11",
    }
}

pub fn no_success_is_overlooked(case: &Case) -> Verdict {
    let parked = case.transactions().iter().filter_map(|each| Some((&*each.id, (each, each.history.last()?))));
    let parked: HashMap<_, _> = parked.filter(|(_, (_, last))| last.is_parking()).collect();
    let responses = case.responses.iter().filter_map(|(_, response)| response.as_ref());
    for Response { message_id, .. } in responses.filter(|response| response.status == Status::Success) {
        if let Some((transaction, last)) = message_id.split('.').next().and_then(|id| parked.get(id)) {
            let answered = transaction.start_of(delivery(message_id));
            require!(
                answered.is_none_or(|start| start.revision < last.revision),
                "{message_id} succeeded, and is parked"
            );
        }
    }
    Ok(())
}

/// In these runs, a payload is valid if it is an object with a `unit`.
pub fn none_is_dropped_without_cause(case: &Case) -> Verdict {
    for (record, request) in &case.requests {
        let Some(request) = request else { continue };
        let is_rejected = case.by_request_id.get(&*request.request_id).is_some_and(|each| each.state == "FATAL_ERROR");
        if is_rejected && !case.evidence.stored.quarantined_requests.contains(&record.place()) {
            let payload = request.payload.and_then(|payload| serde_json::from_str::<Value>(payload.get()).ok());
            require!(payload.is_none_or(|payload| payload.get("unit").is_none()), "{} was rejected", record.value);
        }
    }
    let mut next_made_at = HashMap::new();
    for Transaction { id, product_id, history, .. } in
        case.transactions().iter().rev().filter(|each| each.state != "FATAL_ERROR")
    {
        let newer = next_made_at.insert(product_id, history.first().map(|first| first.at)).flatten();
        if let Some(end) = history.last().filter(|last| last.row == "A3") {
            require!(
                case.evidence.settings.supersedes && newer.is_some_and(|at| at <= end.at),
                "nothing superseded {id}"
            );
        }
    }
    Ok(())
}

pub fn each_gets_its_attempts(case: &Case) -> Verdict {
    let settings = &case.evidence.settings;
    for Transaction { id, history, .. } in case.transactions() {
        for Entry { row, attempt, .. } in history {
            let has_had_all = *attempt >= settings.max_attempts;
            require!(row != "13" || has_had_all, "{id} parked after {attempt} attempts");
            // The breaker's probes are extra.
            require!(row != "12" || !has_had_all || settings.has_breaker, "{id} went on after {attempt} attempts");
        }
    }
    Ok(())
}

pub fn each_comes_to_rest(case: &Case) -> Verdict {
    let mut held = HashSet::new();
    for transaction in case.transactions().iter().filter(|each| each.ended_at().is_none()) {
        let Transaction { id, state, product_id, .. } = transaction;
        let rests = match held.insert(product_id) {
            true => state == "MAX_RETRIES_REACHED",
            false => state == "PENDING_PUBLISH" && !case.evidence.settings.supersedes,
        };
        require!(rests, "{id} is stuck in {state}");
    }
    Ok(())
}
