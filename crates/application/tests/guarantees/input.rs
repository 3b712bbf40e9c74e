//! G1 and G2: what became of each record.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{Case, Verdict};

pub fn no_request_is_lost(case: &Case) -> Verdict {
    let mut taken: HashMap<&str, Option<Value>> = HashMap::new();
    for (record, request) in &case.requests {
        let is_quarantined = case.evidence.stored.quarantined_requests.contains(&record.place());
        let Some(request) = request else {
            require!(is_quarantined, "the unusable request at {:?} is not in quarantine", record.place());
            continue;
        };
        let id = &*request.request_id;
        let transaction = case.by_request_id.get(id).ok_or_else(|| format!("request {id} is lost"))?;
        if !is_quarantined {
            let payload = request.payload.and_then(|payload| serde_json::from_str(payload.get()).ok());
            let is_the_same = *taken.entry(id).or_insert(payload.clone()) == payload;
            require!(is_the_same && transaction.product_id == request.product_id, "another request {id} is lost");
        }
    }
    let unasked = case.transactions().iter().find(|each| !taken.contains_key(&*each.request_id));
    unasked.map_or(Ok(()), |each| Err(format!("no request made {}", each.id)))
}

pub fn no_response_is_lost(case: &Case) -> Verdict {
    let stored = &case.evidence.stored;
    let sent: HashSet<_> = case.commands.iter().map(|(_, command, _)| command.message_id).collect();
    let mut counted = HashMap::<&str, usize>::new();
    for raw in stored.transactions.iter().flat_map(|each| &each.history).filter_map(|entry| entry.response.as_ref()) {
        *counted.entry(raw).or_default() += 1;
    }
    for (record, response) in &case.responses {
        if stored.quarantined_responses.contains(&record.place()) {
            let is_good = response.as_ref().is_some_and(|response| sent.contains(response.message_id));
            require!(!is_good, "a good response is in quarantine: {}", record.value);
        } else if !stored.ignored_responses.contains(&record.place()) {
            let left = counted.get_mut(&*record.value).filter(|left| **left > 0);
            *left.ok_or_else(|| format!("the response at {:?} is lost: {}", record.place(), record.value))? -= 1;
        }
    }
    Ok(())
}

pub fn a_request_id_makes_one_transaction(case: &Case) -> Verdict {
    let mut seen = HashSet::new();
    let again = case.transactions().iter().find(|each| !seen.insert(&each.request_id));
    again.map_or(Ok(()), |each| Err(format!("request {} has two transactions", each.request_id)))
}
