//! One file per thing that can happen. Each adds its decisions to a [`Batch`](crate::batch::Batch).

pub mod accept_requests;
pub mod claim_commands;
pub mod claim_outcomes;
pub mod fire_timers;
pub mod hear_broker;
pub mod judge_responses;
pub mod operate;
pub mod take_turns;
