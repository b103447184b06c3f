//! The scenarios that every screen is held to, on both of the stand-in's devices.

use starsift::result::Kind;

use super::{HOPPER, MAXWELL, card, engine};
use crate::screens::{at_the_edges, interference, near_thresholds, odd_headers, passes_little_noise};
use crate::standin::with_standin;

#[test]
fn misses_nothing_under_odd_headers() {
    with_standin(&[], || {
        odd_headers(&engine(card(HOPPER, 1.0)), 0..8);
        // So small a share of the memory cuts a batch into many chunks.
        odd_headers(&engine(card(MAXWELL, 1e-3).folding_in_device_memory()), 8..16);
    });
}

#[test]
#[ignore = "slow"]
fn misses_nothing_under_many_more_odd_headers() {
    with_standin(&[], || odd_headers(&engine(card(MAXWELL, 1.0)), 16..80));
}

#[test]
#[ignore = "slow"]
fn misses_nothing_at_the_edges() {
    with_standin(&[], || Kind::ALL.into_iter().for_each(|kind| at_the_edges(&engine(card(HOPPER, 1.0)), kind)));
}

#[test]
#[ignore = "slow"]
fn misses_none_of_two_hundred_of_each_kind_near_thresholds() {
    with_standin(&[], || {
        Kind::ALL.into_iter().for_each(|kind| near_thresholds(&engine(card(HOPPER, 1.0)), kind, 200, 1 << 15));
    });
}

#[test]
#[ignore = "slow"]
fn misses_nothing_under_interference() {
    with_standin(&[], || interference(&engine(card(MAXWELL, 1.0)), 0));
}

#[test]
fn passes_under_one_percent_of_noise() {
    with_standin(&[], || passes_little_noise(&card(HOPPER, 1.0)));
}
