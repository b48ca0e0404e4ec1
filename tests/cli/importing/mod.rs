//! `tcst import`, and the report formats and containers that `tcst record` shares with it.

mod containers;
mod equivalence;
mod flat_tables;
mod formats;
mod inference;
mod replacing;
mod writers;
