//! The admin API.

mod action;
mod auth;
mod body;
mod etag;
mod openapi;
mod paging;
mod problem;
mod routes;
mod views;

use std::{io, net::TcpListener, sync::Arc};

use actix_web::{App, HttpServer, dev::Server, middleware::DefaultHeaders, web};
use application::{
    Operations,
    ports::{Agenda, Queries},
};

pub use auth::{Role, Token};

pub struct Api {
    pub queries: Arc<dyn Queries>,
    pub operations: Operations,
    pub tokens: Vec<Token>,
}

impl Api {
    /// The rule of flow control that ready transactions wait for.
    fn rule(&self, agenda: &Agenda) -> Option<domain::Hold> {
        agenda.flow.hold(&self.operations.rules.flow, agenda.totals.traffic)
    }

    /// Serves until `stop`, and then gives the requests under way a few seconds to finish.
    pub fn serve(self, listener: TcpListener, stop: impl Future<Output = ()> + Send + 'static) -> io::Result<Server> {
        let api = web::Data::new(self);
        let app = move || {
            let headers =
                DefaultHeaders::new().add(("cache-control", "no-store")).add(("x-content-type-options", "nosniff"));
            App::new().app_data(api.clone()).wrap(headers).configure(routes::add)
        };
        // Handlers only wait for the database, so a thread per core of a large node would be wasted memory.
        Ok(HttpServer::new(app).workers(2).shutdown_signal(stop).shutdown_timeout(5).listen(listener)?.run())
    }
}
