//! The units in `testdata/`, against the stock application's results.

use crate::support::{result_of, testdata};

#[test]
fn the_thread_count_changes_no_byte() {
    let result = |threads| result_of(&testdata("five-kinds.wu"), &["--backend", "cpu", "--threads", threads]);
    assert_eq!(result("1"), result("5"));
}
