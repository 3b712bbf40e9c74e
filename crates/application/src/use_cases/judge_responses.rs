//! A response moves its transaction, is kept with the reason why it did not, or goes to quarantine.

use std::sync::Arc;

use domain::{Input, Refusal, Response};

use crate::{
    ReasonCode, Unusable,
    draft::Draft,
    ports::{IgnoredRecord, Received, Record},
};

/// The transactions that the responses name must be loaded.
pub fn judge_responses(draft: &mut Draft, responses: &[Received<Arc<Response>>]) {
    for Received { record, message } in responses {
        let result = message.as_ref().map_err(Clone::clone).and_then(|response| judge(draft, record, response));
        if let Err(unusable) = result {
            draft.changes.quarantined.push((record.clone(), unusable));
        }
    }
}

fn judge(draft: &mut Draft, record: &Record, response: &Arc<Response>) -> Result<(), Unusable> {
    let id = response.message_id;
    let sender = draft.find(id.transaction).filter(|transaction| transaction.has_sent(id.delivery));
    let origin = sender.map(|transaction| transaction.origin.clone()).ok_or_else(|| {
        let reason = format!("messageId \"{id}\" matches no command that was sent, or retention has removed it");
        Unusable::new(ReasonCode::UnknownMessageId, reason)
    })?;

    let reason = match draft.apply(id.transaction, &Input::Response(response.clone())) {
        Ok(()) => return Ok(()),
        Err(Refusal::IllegalTransition { state, .. }) => format!("the transaction had already ended as {state}"),
        Err(refusal) => refusal.to_string(),
    };
    draft.changes.ignored_responses.push(IgnoredRecord { origin, record: record.clone(), reason });
    Ok(())
}
