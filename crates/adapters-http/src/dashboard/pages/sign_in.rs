//! Shown in place of any page, until there is a session.

use super::prelude::*;

pub fn page(v: &Visit) -> Page {
    let refusal = v.t("That token was not accepted.", "No se aceptó ese token.");
    let body = html! {
        form #sign-in .card.narrow method="post" data-api="/session" data-then="reload" {
            label { "Token" input type="password" name="token" required autofocus autocomplete="current-password"; }
            p.note {
                (v.t("Whoever runs the service can give you one.", "Quien administra el servicio puede darle uno."))
            }
            p.problem.banner.bad role="alert" hidden data-text=(refusal) {}
            button.primary { (v.t("Sign in", "Iniciar sesión")) }
            noscript { p { (v.t("The dashboard needs JavaScript.", "El panel necesita JavaScript.")) } }
        }
    };
    Page::still(v.t("Sign in", "Iniciar sesión"), body)
}
