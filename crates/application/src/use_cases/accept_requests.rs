//! A request becomes a transaction, is recognised as a duplicate, or goes to quarantine.

use std::{collections::HashMap, sync::Arc};

use domain::{Failure, Fingerprint, FirstSighting, MACHINE_VERSION, Origin, Repeat, TransactionId};

use crate::{
    ReasonCode, Unusable, Validator,
    draft::Draft,
    ports::{NewRequest, Received, Request, Stored},
};

/// A request with the slow work already done, so that none of it happens under the lock.
pub struct Checked {
    request: Request,
    fingerprint: Fingerprint,
    rejection: Option<Arc<Failure>>,
}

impl Checked {
    pub fn new(mut request: Request, validator: &Validator) -> Self {
        let payload = request.content.payload.as_ref();
        let rejection = validator.check(payload, std::mem::take(&mut request.faults)).map(Arc::new);
        Self::as_judged(request, rejection)
    }

    pub fn as_judged(request: Request, rejection: Option<Arc<Failure>>) -> Self {
        Self { fingerprint: Fingerprint::of(&request.product_id, request.content.payload.as_ref()), rejection, request }
    }
}

pub async fn accept_requests(draft: &mut Draft, requests: &[Received<Checked>]) -> Stored<()> {
    let ids = requests.iter().flat_map(|received| &received.message).map(|each| each.request.request_id.clone());
    let mut known: HashMap<_, _> = draft.session.first_sightings(ids.collect()).await?.into_iter().collect();

    for Received { record, message } in requests {
        let result = message.as_ref().map_err(Clone::clone).and_then(|checked| {
            let is_keyed = record.key.as_deref() == Some(checked.request.product_id.as_str().as_bytes());
            draft.changes.unkeyed_requests += u64::from(!is_keyed);
            if let Some(first) = known.get(&checked.request.request_id) {
                expect_duplicate(checked, first)?;
                draft.changes.totals.duplicates += 1;
            } else {
                known.insert(checked.request.request_id.clone(), start(draft, checked));
            }
            Ok(())
        });
        if let Err(unusable) = result {
            draft.changes.quarantined.push((record.clone(), unusable));
        }
    }
    Ok(())
}

pub fn start(draft: &mut Draft, checked: &Checked) -> FirstSighting {
    draft.changes.totals.last_sequence += 1;
    start_as(draft, TransactionId::new(draft.changes.totals.last_sequence, fastrand::u64(..)), checked)
}

pub fn start_as(draft: &mut Draft, id: TransactionId, checked: &Checked) -> FirstSighting {
    let Checked { request, fingerprint, rejection } = checked;
    let origin = Origin {
        id,
        request_id: request.request_id.clone(),
        product_id: request.product_id.clone(),
        correlation_id: request.correlation_id.clone(),
        batch: request.batch.clone(),
        traceparent: request.traceparent.clone(),
        created_at: draft.now(),
        machine_version: MACHINE_VERSION,
    };
    let step = domain::start(origin, request.priority, request.content.bytes(), rejection.clone(), &draft.context());

    let (origin, fingerprint, rejected) = (step.transaction.origin.clone(), *fingerprint, rejection.is_some());
    draft.changes.requests.push(NewRequest { origin, content: request.content.clone(), fingerprint, rejected });
    draft.track_new(step, request.content.clone());
    FirstSighting { transaction: id, product_id: request.product_id.clone(), fingerprint, rejected }
}

fn expect_duplicate(checked: &Checked, first: &FirstSighting) -> Result<(), Unusable> {
    let difference = match first.judge(&checked.request.product_id, checked.fingerprint, checked.rejection.is_none()) {
        Repeat::Duplicate => return Ok(()),
        Repeat::OtherProduct => format!("is for another product, {:?}", first.product_id.as_str()),
        Repeat::OtherPayload => "has another payload".to_owned(),
        Repeat::FixOfRejected => "ended in FATAL_ERROR".to_owned(),
    };
    let (request_id, transaction) = (checked.request.request_id.as_str(), first.transaction);
    let reason = format!(
        "requestId {request_id:?} belongs to transaction {transaction}, which {difference}; \
         a changed request needs a new requestId"
    );
    Err(Unusable::new(ReasonCode::RequestIdReused, reason))
}
