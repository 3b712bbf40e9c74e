//! The pages about products, in a real browser.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    thread,
};

use jiff::Timestamp;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::*;

/// `FULL_SIZE=1` runs this on a catalogue of 200,000.
#[test]
#[ignore = "needs Chromium: make test-all"]
fn one_resend_mends_a_restored_power_street_while_sppd_goes_on() {
    let size: usize = if std::env::var_os("FULL_SIZE").is_some() {
        200_000
    } else {
        1000
    };
    let world = world_with(&[]);
    let replica = world.start();
    let prices = Arc::new(Mutex::new(HashMap::new()));
    let kept = prices.clone();
    world.parties.power_street(move |command| {
        kept.lock()
            .unwrap()
            .insert(command.key.clone(), command["payload"]["price"].clone());
        Some(Answer::Success)
    });
    let newest = Mutex::new(HashMap::new());
    let publish = |product: usize, price: usize| {
        let product = format!("p{product}");
        world.parties.request_with(
            &format!("{product}-{price}"),
            &product,
            &priced(price).to_string(),
        );
        newest.lock().unwrap().insert(product, json!(price));
    };
    let publish_all = |products: Vec<usize>, price, total| {
        for part in products.chunks(10_000) {
            part.iter().for_each(|&product| publish(product, price));
            world.parties.await_read("requests");
        }
        replica.await_stat("/states/COMPLETED_SUCCESS", total);
    };
    publish_all((0..size).collect(), 0, size);
    let backup = (Timestamp::now(), prices.lock().unwrap().clone());
    publish_all((0..size).step_by(10).collect(), 1, size + size / 10);
    *prices.lock().unwrap() = backup.1;
    // The product index follows a few seconds later, and a list's page does not refresh itself.
    let since_backup = format!("/products?confirmedFrom={}", backup.0);
    wait_until("a product that was confirmed since the backup", || {
        replica.get(&since_backup)["items"][0].is_object()
    });

    let browser = Browser::signed_in(&world, &replica, OPERATOR, "en");
    browser.await_text("#products", "100%");
    let stop = CancellationToken::new();
    thread::scope(|scope| {
        let _publishing = stop.drop_guard_ref();
        // SPPD changes products of both kinds, and waits for each outcome to set its pace.
        scope.spawn(|| {
            for price in (2..).take_while(|_| !stop.is_cancelled()) {
                let product = price * 35 % size;
                publish(product, price);
                replica.await_state(&format!("p{product}-{price}"), "COMPLETED_SUCCESS");
            }
        });
        browser.open(&since_backup);
        browser.await_text("#results", "Café");
        browser.click("#resend");
        browser.fill(
            "#plan [name=reason]",
            &format!("Power Street was restored{ENTER}"),
        );
        browser.await_text("#preview", "Sent as they are");
        browser.assert_sound();
        browser.click("#start button");
        browser.await_text("#standing", "Done");
    });
    browser.open("/");
    browser.await_text("#products", "100%");
    replica.await_quiet();
    assert!(*prices.lock().unwrap() == *newest.lock().unwrap());
    let counts = replica.get("/repairs/1")["counts"].clone();
    println!("The resend of {size} products' last changes: {counts}");
    assert!(
        counts["selected"].as_u64().unwrap() < size as u64 / 2,
        "{counts}"
    );
}

#[test]
#[ignore = "needs Chromium: make test-all"]
fn an_operator_finds_a_rejected_product_mends_it_and_works_off_the_groups() {
    let world = world_with(&[]);
    let replica = world.start();
    send(
        &world,
        "r0",
        "SKU-1",
        json!({ "name": "Piña", "price": 10 }),
    );
    send(
        &world,
        "r1",
        "SKU-1",
        json!({ "name": "Piña", "price": "doce" }),
    );
    for (product, price) in [
        ("SKU-2", json!("free")),
        ("SKU-3", json!("free")),
        ("SKU-4", json!(-1)),
    ] {
        send(&world, product, product, priced(price));
    }
    let browser = Browser::signed_in(&world, &replica, OPERATOR, "en");
    browser.await_text("#status.warn", "4 products were rejected");
    browser.await_text("#products", "0 of 4 products are in step");
    browser.await_text("#products", "Longest behind SKU-1 Piña");

    browser.fill(".find input", &format!("PINA{ENTER}"));
    browser.click("#results tr:only-child a.id");
    browser.await_text("#differences", r#"/price 10 → "doce""#);
    browser.await_text("#confirmed", r#""price": 10"#);
    browser.assert_sound();
    browser.click("#resubmit");
    browser.await_text("#violations", "/price");
    assert_eq!(
        browser.evaluate("document.querySelector('#save').disabled"),
        true
    );
    browser.fill("[name=payload]", r#"{"name": "Piña", "price": 12.50}"#);
    browser.await_text("#review .changes", "12.50");
    browser.fill("[name=reason]", &format!("It is a number{ENTER}"));
    browser.await_text("#standing", "Completed");
    browser.await_text("#timeline", "ana resubmitted an earlier request");
    browser.await_text(".facts", "Based on r1");

    browser.open("/attention");
    browser.await_text("#rejected tbody", r#"/price is not of type "number" 2"#);
    browser.assert_sound();
    browser.click("#rejected [href^='/products/resubmit']");
    browser.click("#with-patch");
    browser.fill(
        "[name=patch]",
        r#"[{"op": "replace", "path": "/price", "value": 0}]"#,
    );
    browser.assert_sound();
    browser.fill("[name=reason]", &format!("They are free{ENTER}"));
    browser.await_text("#preview", "Changed and sent: 2");
    browser.click("#start button");
    browser.await_text("#items tbody", "SKU-3 Café Succeeded");

    browser.open("/attention");
    browser.click("#rejected tr:only-child [data-opens]");
    browser.press(&format!("Out of the catalogue{ENTER}"));
    browser.await_text("main", "Nothing is parked or rejected");
    browser.open("/products");
    browser.click("[data-opens=reset-versions]");
    browser.press(&format!("SPPD was restored{ENTER}"));
    browser.await_text("#notice", "will pass");
    browser.open("/");
    browser.await_text("#status.good", "All is well");
    browser.await_text("#products", "75%");
}
