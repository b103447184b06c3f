//! The BOINC worker and `run` under a client, under kills and faults, and with bad input.

mod bad_input;
mod cards;
mod checkpoints;
mod mock_client;
mod mutations;
mod odd_input;
mod protocol;
mod standalone;
mod units;
