//! The scenarios on a real card, at the sizes that the stand-in is too slow for.

use starsift::result::Kind;
use starsift::screen::cuda::Card;
use starsift::search::Engine;

use super::*;

fn card(share: f64) -> Card {
    Card::open(None, share).unwrap()
}

fn engine(card: Card) -> Engine {
    Engine::with_device(Box::new(card), None).unwrap()
}

#[test]
#[ignore = "needs a card"]
fn misses_nothing_at_the_edges() {
    Kind::ALL.into_iter().for_each(|kind| at_the_edges(&engine(card(1.0)), kind));
}

#[test]
#[ignore = "needs a card"]
fn misses_none_of_ten_thousand_of_each_kind() {
    Kind::ALL.into_iter().for_each(|kind| near_thresholds(&engine(card(1.0)), kind, 10_000, 1 << 19));
}

#[test]
#[ignore = "needs a card"]
fn misses_nothing_under_interference() {
    let engine = engine(card(1.0));
    (0..3).for_each(|seed| interference(&engine, seed));
}

#[test]
#[ignore = "needs a card"]
fn misses_nothing_under_odd_headers() {
    odd_headers(&engine(card(1.0)), 0..300);
    odd_headers(&engine(card(1e-4).folding_in_device_memory()), 300..400);
}

#[test]
#[ignore = "needs a card"]
fn passes_under_one_percent_of_noise() {
    passes_little_noise(&card(1.0));
}
