//! Records that belong to no transaction.

use application::ports::Quarantined;
use serde::Deserialize;

use super::prelude::*;
use crate::routes::quarantine::find;

/// Enough to see why a record is unreadable. The API has all of it.
const DUMPED_BYTES: usize = 1024;

#[derive(Deserialize)]
struct Which {
    #[serde(default)]
    dismissed: bool,
}

pub async fn list(v: &Visit) -> Result<Page, Problem> {
    let (Which { dismissed }, paging) = parameters(&v.request)?;
    let (page, title) = (paging.page()?, v.t("Quarantine", "Cuarentena"));
    let List { items, next_cursor } =
        List::new(v.api.queries.quarantine(Some(dismissed), page).await?, page, |each| each.id);
    let columns = [v.t("Record", "Registro"), v.t("Why", "Por qué"), v.t("Topic", "Tópico"), v.t("When", "Cuándo")];
    let rows = items.iter().map(|Quarantined { id, at, topic, reason_code, reason, .. }| {
        let name = html! { a href={ "/quarantine/" (id) } { (say!(v, "Record {id}", "Registro {id}")) } };
        [name, parts::cause(v, reason_code, None, Some(reason)), html! { span.id { (topic) } }, time(*at)]
    });
    let tab = |which, name: &str| (format!("/quarantine?dismissed={which}"), name.to_owned(), which == dismissed);
    let body = html! {
        p.lead {
            (v.t(
                "These Kafka records could not be used. Whoever wrote one must mend it and send it again.",
                "Estos registros de Kafka no se pudieron usar. Quien los escribió debe corregirlos y reenviarlos.",
            ))
        }
        div.card {
            (parts::tabs([tab(false, v.t("To look at", "Por revisar")), tab(true, v.t("Dismissed", "Archivados"))]))
            @if items.is_empty() {
                (parts::empty(v.t("There are none.", "No hay ninguno.")))
            } @else {
                (parts::table(&columns, rows))
            }
            (parts::pager(v, next_cursor.as_deref()))
        }
    };
    Ok(Page::live(title, body).with_actions(parts::export(v, &format!("/quarantine?dismissed={dismissed}"))))
}

pub async fn show(v: &Visit) -> Result<Page, Problem> {
    let Quarantined { id, at, topic, partition, offset, reason_code, reason, key, value, value_bytes, dismissed } =
        find(&v.api, v.id()).await?;
    let body = html! {
        section.card {
            div.standing { (parts::cause(v, &reason_code, None, Some(&reason))) }
            dl.facts {
                (fact(v.t("When", "Cuándo"), time(at)))
                (fact(v.t("Topic", "Tópico"), html! { span.id { (topic) } }))
                (fact(v.t("Partition", "Partición"), partition))
                (fact("Offset", offset))
                @if let Some(key) = &key {
                    (fact(v.t("Key", "Clave"), html! { span.id { (String::from_utf8_lossy(key)) } }))
                }
                (fact("Bytes", v.number(value_bytes)))
            }
            @if let Some((stamp, note)) = &dismissed {
                p #dismissed {
                    span.badge.plain { (v.t("Dismissed", "Archivado")) } " " (stamp.by) ", " (time(stamp.at)) ": " q {
                        (note)
                    }
                }
            }
        }
        @if let Some(value) = value.filter(|value| !value.is_empty()) {
            section.card {
                h2 { (v.t("As text", "Como texto")) }
                pre tabindex="0" { (String::from_utf8_lossy(&value)) }
                h2 { (v.t("Raw bytes", "Bytes originales")) }
                pre.dump tabindex="0" { (dump(&value)) }
                p {
                    a href={ "/api/v1/quarantine/" (id) } {
                        (v.t("The whole record, in Base64", "El registro completo, en Base64"))
                    }
                }
            }
        }
    };
    let dismiss = Dialog {
        id: "dismiss",
        route: &format!("/quarantine/{id}/dismiss"),
        name: v.t("Dismiss", "Archivar"),
        explanation: v.t(
            "It is marked as dealt with, and kept with your note.",
            "Se marca como atendido y se conserva con su nota.",
        ),
        done: v.t("It is dismissed.", "Quedó archivado."),
        ..Dialog::default()
    };
    let title = say!(v, "Quarantined record {id}", "Registro {id} en cuarentena");
    Ok(Page::still(title, body).with_actions(html! { @if dismissed.is_none() { (dismiss.render(v)) } }))
}

fn dump(bytes: &[u8]) -> String {
    let line = |(index, line): (usize, &[u8])| {
        let hex: Vec<_> = line.iter().map(|byte| format!("{byte:02x}")).collect();
        let text: String =
            line.iter().map(|&byte| if (b' '..=b'~').contains(&byte) { byte.into() } else { '·' }).collect();
        format!("{:04x}  {:47}  {text}\n", index * 16, hex.join(" "))
    };
    let lines: String = bytes.chunks(16).take(DUMPED_BYTES / 16).enumerate().map(line).collect();
    lines + if bytes.len() > DUMPED_BYTES { "…" } else { "" }
}
