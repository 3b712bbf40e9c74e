//! Proves that the checker can fail. Each forgery alters the evidence of a good run, and names the
//! guarantee whose check must notice.

use domain::ProductRequest;

use crate::{guarantees::*, plan::Plan, run, run_seed};

type Forgery = fn(&mut Evidence) -> Option<()>;

const FORGERIES: &[(&str, Forgery)] = &[
    ("G1", |run| {
        add_request(run, r#"{"requestId":"lost","productId":"p"}"#)
    }),
    ("G1", |run| add_request(run, "not JSON")),
    ("G1", |run| {
        run.stored.quarantined_responses.drain().next().map(drop)
    }),
    ("G1", |run| {
        run.stored
            .filtered
            .checked_sub(1)
            .map(|fewer| run.stored.filtered = fewer)
    }),
    ("G1", |run| {
        let lost = r#"{"requestId":"skipped","productId":"p0"}"#.to_owned();
        let last = Record {
            offset: 9999,
            at: Micros::MAX,
            value: lost,
            needed_mending: true,
            ..Record::default()
        };
        run.stored.quarantined_requests.insert(last.place());
        run.topics.requests.push(last);
        Some(())
    }),
    ("G1", |run| {
        let is_ignored = |record: &&Record| {
            record.mapped.is_none() && run.stored.ignored_responses.contains(&record.place())
        };
        let ignored = run.topics.responses.iter().find(is_ignored)?.clone();
        let uncounted_repeat = |offset| Record {
            offset,
            ..ignored.clone()
        };
        let repeats = (9000..9999).map(uncounted_repeat);
        run.topics.responses.extend(repeats);
        Some(())
    }),
    ("G2", |run| {
        let last = run.stored.transactions.last()?.clone();
        run.stored.transactions.push(Transaction {
            id: "twin".into(),
            sequence: last.sequence + 1,
            ..last
        });
        Some(())
    }),
    ("G3", |run| {
        entry(run, "4").map(|entry| entry.row = "5".into())
    }),
    ("G3", |run| entry(run, "14").map(|entry| entry.attempt += 1)),
    ("G3", |run| {
        entry(run, "6").map(|entry| entry.response = None)
    }),
    ("G3", |run| {
        let undated = |record: &&mut Record| {
            record.value.contains("serial") && !record.value.contains("sequence")
        };
        run.topics
            .responses
            .iter_mut()
            .filter(undated)
            .map(|record| record.at = 0)
            .last()
    }),
    ("G3", |run| {
        let product = run.stored.transactions.first()?.product_id.clone();
        let histories = run
            .stored
            .transactions
            .iter_mut()
            .filter(|each| each.product_id == product);
        let is_loose_success =
            |raw: &&mut String| raw.contains("SUCCESS") && raw.starts_with(r#"{"productId"#);
        let entries = histories.flat_map(|each| &mut each.history);
        let mut raws = entries
            .filter_map(|entry| entry.response.as_mut())
            .filter(is_loose_success);
        let first = raws.next()?;
        let second = raws.next()?;
        first.clone_from(second);
        Some(())
    }),
    ("G3", |run| {
        entry(run, "13")
            .map(drop)
            .map(|()| run.settings.max_attempts += 100)
    }),
    ("G3", |run| {
        entry(run, "A2").map(|entry| entry.row = "A3".into())
    }),
    ("G3", |run| {
        entry(run, "3")
            .map(drop)
            .map(|()| run.topics.requests.iter_mut().for_each(make_valid))
    }),
    ("G3", |run| {
        let parked = run
            .stored
            .transactions
            .iter()
            .find(|each| each.state == "MAX_RETRIES_REACHED")?;
        let value = format!(
            r#"{{"messageId":"{}.{}","status":"SUCCESS"}}"#,
            parked.id,
            parked.history.last()?.delivery
        );
        run.topics.responses.push(Record {
            value,
            ..Record::default()
        });
        Some(())
    }),
    ("G5", |run| {
        let deny = |outcome: &mut Record| {
            outcome.value = outcome.value.replace("Applied\":true", "Applied\":false")
        };
        run.topics.outcomes.iter_mut().for_each(deny);
        Some(())
    }),
    ("G4", |run| {
        let done = run
            .stored
            .transactions
            .iter_mut()
            .find(|each| each.state == "COMPLETED_SUCCESS")?;
        done.history.truncate(2);
        done.state = "PENDING_PUBLISH".into();
        Some(())
    }),
    ("G5", |run| run.topics.outcomes.drain(..).next().map(drop)),
    ("G5", |run| run.topics.commands.drain(..).next().map(drop)),
    ("G5", |run| {
        edit_command(run, r#""attempt":"#, r#""attempt":9"#)
    }),
    ("G5", |run| {
        run.topics
            .commands
            .insert(0, run.topics.commands.first()?.clone());
        edit_command(run, r#""attempt":"#, r#""attempt": "#)
    }),
    ("G6", |run| {
        run.topics.commands.reverse();
        run.topics.commands.first().map(drop)
    }),
    ("G6", |run| {
        run.topics.requests.reverse();
        run.topics.requests.first().map(drop)
    }),
    ("G6", |run| {
        run.topics.commands.last_mut().map(|command| command.at = 0)
    }),
    ("G6", |run| {
        let replayed = run
            .topics
            .requests
            .iter_mut()
            .filter(|record| record.needed_mending);
        replayed.map(|record| record.offset = -1).last()
    }),
    ("G7", |run| edit_command(run, ".10", ".1")),
    ("G7", |run| {
        edit_command(run, r#""delete":true"#, r#""delete":false"#)
    }),
    ("G8", |run| {
        entry(run, "15").map(|entry| entry.operator = None)
    }),
    ("G8", |run| run.stored.audit.pop().map(drop)),
    ("G9", |run| {
        let versions = run
            .stored
            .transactions
            .iter_mut()
            .filter_map(|each| each.source_version.as_mut());
        versions.map(|version| *version = -*version).last()
    }),
    ("G3", |run| {
        let stale = run
            .stored
            .transactions
            .iter_mut()
            .find(|each| each.is_stale())?;
        stale.source_version = Some(i128::MAX);
        Some(())
    }),
    ("confirmed", |run| {
        run.stored
            .products
            .iter_mut()
            .map(|product| product.confirmed = None)
            .last()
    }),
    ("confirmed", |run| {
        run.stored
            .products
            .iter_mut()
            .map(|product| product.may_differ = false)
            .last()
    }),
    ("G8", |run| {
        let derived = run
            .stored
            .transactions
            .iter_mut()
            .find(|each| each.based_on.is_some())?;
        derived.history[0].operator = None;
        Some(())
    }),
    ("max_in_flight", |run| {
        run.topics
            .commands
            .first()
            .map(|_| run.settings.max_in_flight = 1)
    }),
    ("max_per_second", |run| {
        run.topics
            .commands
            .first()
            .map(|_| run.settings.max_per_second = Some(1))
    }),
    ("pause", |run| {
        run.stored.audit = vec![Audited {
            at: 0,
            actor: String::new(),
            action: "PAUSE".into(),
            reason: None,
        }];
        Some(())
    }),
    ("window", |run| {
        run.settings.closed = Some(0..i64::MAX);
        Some(())
    }),
    ("patience", |run| {
        run.settings.patience = Some(3_600_000_000);
        Some(())
    }),
    ("own lag", |run| entry(run, "7").map(|entry| entry.at = 0)),
    ("own lag", |run| {
        run.topics
            .responses
            .iter_mut()
            .for_each(|response| response.at = 0);
        entry(run, "7").map(drop)
    }),
];

fn add_request(run: &mut Evidence, value: &str) -> Option<()> {
    run.topics.requests.push(Record {
        offset: -1,
        value: value.into(),
        ..Record::default()
    });
    Some(())
}

fn make_valid(request: &mut Record) {
    request.value = request.value.replace("{}", r#"{"unit":1}"#);
}

fn entry<'a>(run: &'a mut Evidence, row: &str) -> Option<&'a mut Entry> {
    run.stored
        .transactions
        .iter_mut()
        .flat_map(|each| &mut each.history)
        .find(|entry| entry.row == row)
}

fn edit_command(run: &mut Evidence, old: &str, new: &str) -> Option<()> {
    run.topics
        .commands
        .first_mut()
        .map(|command| command.value = command.value.replace(old, new))
}

#[test]
fn each_forgery_is_noticed_by_its_guarantee() {
    let runs: Vec<_> = (0..60).map(|seed| run_seed(seed).0).collect();
    for (index, (guarantee, forge)) in FORGERIES.iter().enumerate() {
        let is_noticed = |mut run: Evidence| {
            forge(&mut run).is_some()
                && breaches(&run, Moment::Settled)
                    .iter()
                    .any(|breach| breach.starts_with(guarantee))
        };
        assert!(
            runs.iter().cloned().any(is_noticed),
            "{guarantee} missed forgery {index}"
        );
    }
}

/// Here the service itself goes wrong, because its store misleads it about a product.
#[test]
fn g9_notices_each_planted_bug() {
    type Bug = fn(&mut Vec<ProductRequest>);
    let bugs: [(&str, Bug); 2] = [
        ("forgets that a command may have been applied", |requests| {
            requests
                .iter_mut()
                .for_each(|each| each.may_have_been_applied = false)
        }),
        ("overlooks the requests that have not ended", |requests| {
            requests.retain(|each| each.state.is_final())
        }),
    ];
    for (what, bug) in bugs {
        let is_noticed = |seed| {
            let plan = || {
                let mut plan = Plan {
                    planted_bug: Some(bug),
                    operators: 3,
                    products: 10,
                    silence: 0.4,
                    ..Plan::draw()
                };
                plan.rules.retry.max_attempts = 1;
                plan
            };
            let (_, found) = run::simulate(seed, async || run::run(plan()).await);
            found.iter().any(|breach| breach.starts_with("G9"))
        };
        assert!((0..300).any(is_noticed), "G9 missed a store that {what}");
    }
}

#[test]
fn a_planted_stale_read_is_noticed() {
    let breaches = |seed, hides_other_commits| {
        let plan = || Plan {
            hides_other_commits,
            replicas: 3,
            partitions: 4,
            ..Plan::draw()
        };
        // The store itself may refuse what follows from a stale read, by a panic.
        std::panic::catch_unwind(|| run::simulate(seed, async || run::run(plan()).await).1)
    };
    let breaks_a_guarantee = |found: Vec<String>| found.iter().any(|it| it.starts_with('G'));
    let seed = (0..100).find(|&seed| breaches(seed, true).is_ok_and(breaks_a_guarantee));
    let seed = seed.expect("the checker missed a replica that trusts stale transactions");
    assert_eq!(breaches(seed, false).unwrap(), [""; 0]);
}

/// These need runs in which operators have much to mend, and SPPD repeats its mistakes.
#[test]
fn each_forged_fix_or_approval_is_noticed() {
    let forgeries: [(&str, Forgery); 4] = [
        ("G7: no operator kept", |run| {
            let reason = mending_reason(run)?;
            let fix = run
                .actions
                .iter_mut()
                .find(|action| action.reason == reason)?;
            fix.effect = Effect::Other;
            Some(())
        }),
        ("had not succeeded", |run| {
            mending_reason(run)?;
            let completions = run
                .stored
                .transactions
                .iter_mut()
                .flat_map(|each| each.history.last_mut());
            completions.for_each(|last| last.at = Micros::MAX / 2);
            Some(())
        }),
        ("had been ended", |run| {
            let fix = mending_reason(run)?;
            let first = run.stored.audit.first()?.reason.clone()?;
            let action = run
                .actions
                .iter_mut()
                .find(|action| action.reason == first && first != fix)?;
            action.effect = Effect::EndFix { fix };
            Some(())
        }),
        ("approval:", |run| {
            run.settings
                .approval_above
                .replace(0)
                .is_none()
                .then_some(())
        }),
    ];
    let plan = || Plan {
        operators: 3,
        products: 10,
        requests: 120,
        refused_unit: 0.5,
        ..Plan::draw()
    };
    let runs: Vec<_> = (0..10)
        .map(|seed| run::simulate(seed, async || run::run(plan()).await).0)
        .collect();
    for (breach, forge) in forgeries {
        let is_noticed = |mut run: Evidence| {
            forge(&mut run).is_some()
                && breaches(&run, Moment::Settled)
                    .iter()
                    .any(|each| each.contains(breach))
        };
        assert!(
            runs.iter().cloned().any(is_noticed),
            "nothing said {breach:?}"
        );
    }
}

fn mending_reason(run: &Evidence) -> Option<String> {
    let mut arrivals = run
        .stored
        .transactions
        .iter()
        .flat_map(|each| each.history.first());
    arrivals.find(|entry| entry.revision > 1)?.reason.clone()
}
