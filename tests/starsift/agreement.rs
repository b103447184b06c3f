//! Every unit in `testdata/` gives the stock application's signals.

use starsift::result::{ResultFile, Rules, Verdict};

use crate::support::{result_of, testdata};

/// Asserts that the bytes of a result strictly match the stock application's result for a unit in `testdata/`.
pub fn assert_matches_stock(name: &str, result: &[u8]) {
    let stock = ResultFile::read(&testdata(&format!("{name}.sah"))).unwrap();
    let ours = ResultFile::parse(result).unwrap();
    let comparison = stock.compare(&ours, Rules::Strict).unwrap();
    assert_eq!(comparison.verdict, Verdict::StronglySimilar, "{name}: {comparison:#?}");
    assert_eq!(ours.overflowed, stock.overflowed, "{name}");
}

#[test]
fn every_unit_matches_its_stock_result_on_the_cpu() {
    let files = testdata("").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let units: Vec<_> = files.filter(|path| path.extension().is_some_and(|ending| ending == "wu")).collect();
    assert!(!units.is_empty());
    for unit in units {
        assert_matches_stock(unit.file_stem().unwrap().to_str().unwrap(), &result_of(&unit, &["--backend", "cpu"]));
    }
}

#[test]
fn threads_and_vector_widths_change_no_byte() {
    let result =
        |flags: [&str; 2]| result_of(&testdata("five-kinds.wu"), &[&["--backend", "cpu"], &flags[..]].concat());
    let one_thread = result(["--threads", "1"]);
    for flags in [["--threads", "5"], ["--vectors", "avx2"], ["--vectors", "baseline"]] {
        assert!(result(flags) == one_thread, "{flags:?}");
    }
}
