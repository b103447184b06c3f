//! The units in `testdata/` give the CPU's bytes, through the binary and with all the stand-in's checks on.

use super::{HOPPER, MAXWELL};
use crate::standin::StandIn;
use crate::support::{result_of, succeed, testdata};

fn gives_the_same_bytes(name: &str, device: usize) {
    let (unit, folder, standin) = (testdata(name), tempfile::tempdir().unwrap(), StandIn::install());
    let flags = ["-o", "result.sah", "--backend", "cuda", "--device", &device.to_string()];
    let output = succeed(standin.starsift(&folder).arg("run").arg(&unit).args(flags));
    assert!(String::from_utf8_lossy(&output.stderr).contains(&format!("CUDA device {device}: Stand-in")));
    assert!(std::fs::read(folder.path().join("result.sah")).unwrap() == result_of(&unit, &["--backend", "cpu"]));
}

macro_rules! units {
    ($($(#[$slow:meta])? $test:ident: $name:literal on $device:ident,)*) => {$(
        #[test]
        $(#[$slow])?
        fn $test() {
            gives_the_same_bytes($name, $device);
        }
    )*};
}

units! {
    five_kinds: "five-kinds.wu" on HOPPER,
    overflow: "overflow.wu" on MAXWELL,
    #[ignore = "slow"] two_bit: "2-bit.wu" on MAXWELL,
    #[ignore = "slow"] eight_bit: "8-bit.wu" on HOPPER,
    #[ignore = "slow"] autocorr_8: "autocorr-8.wu" on MAXWELL,
    #[ignore = "slow"] autocorr_256: "autocorr-256.wu" on HOPPER,
    #[ignore = "slow"] autocorr_off: "autocorr-off.wu" on HOPPER,
    #[ignore = "slow"] binary: "binary.wu" on HOPPER,
    #[ignore = "slow"] ra_wrap: "ra-wrap.wu" on MAXWELL,
    #[ignore = "slow"] stationary: "stationary.wu" on HOPPER,
    #[ignore = "slow"] two_per_spectrum: "two-per-spectrum.wu" on HOPPER,
}
