//! The devices, the planted faults, the log and the counters.

use cuda_standin::Counters;
use cudarc::driver::CudaContext;

use crate::harness::Failure::{Launch, Wait};
use crate::harness::*;

const STORE_SEVEN: &str = "st.global.u32 [%own], 7;";

#[test]
fn there_are_two_different_devices() {
    with_standin(&[], &[], || {
        assert_eq!(CudaContext::device_count(), Ok(2));
        let [first, second] = [0, 1].map(|ordinal| CudaContext::new(ordinal).unwrap());
        assert_eq!([first.name().unwrap(), second.name().unwrap()], ["Stand-in Hopper", "Stand-in Maxwell"]);
        assert_eq!([first.compute_capability(), second.compute_capability()], [Ok((9, 0)), Ok((5, 2))]);
        assert_eq!(CudaContext::new(2).map_err(code).err(), Some(101));
    });
}

#[test]
fn there_may_be_no_device() {
    with_standin(&[("DEVICES", "0")], &[], || assert_eq!(CudaContext::new(0).map_err(code).err(), Some(100)));
}

#[test]
fn memory_runs_out() {
    with_standin(&[("MEMORY", "1000"), ("FAIL_ALLOCATION", "2")], &[], || {
        let stream = CudaContext::new(0).unwrap().default_stream();
        let errors = [1000, 1, 1001, 1000].map(|len| stream.alloc_zeros::<u8>(len).map_err(code).err());
        assert_eq!(errors, [None, Some(2), Some(2), None]);
    });
}

#[test]
fn chosen_launches_fail() {
    with_standin(&[("FAIL_LAUNCH", "2"), ("FAIL_AFTER_LAUNCH", "3")], &[], || {
        assert_eq!([(); 4].map(|()| run("").err()), [None, Some(Launch(701)), Some(Wait(719)), None]);
    });
}

#[test]
fn a_kernel_is_skipped() {
    with_standin(&[("SKIP", "rob")], &[], || assert_eq!(run(STORE_SEVEN), words(|index| index)));
}

#[test]
fn a_stored_value_turns_too_high() {
    with_standin(&[("CORRUPT", "rob"), ("CORRUPT_FROM", "2")], &[], || {
        assert_eq!(run(STORE_SEVEN), words(|_| 7));
        assert_eq!(run(STORE_SEVEN), words(|index| if index == 0 { 1e9f32.to_bits() } else { 7 }));
    });
}

#[test]
fn shared_values_are_zeroed() {
    let settings =
        [("CORRUPT", "rob"), ("CORRUPT_WITH", "zero"), ("CORRUPT_SPACE", "shared"), ("CORRUPT_STORE", "all")];
    with_standin(&settings, &[], || {
        let body =
            "st.shared.u32 [%slot], 7; ld.shared.u32 %r1, [%slot]; add.s32 %r1, %r1, 1; st.global.u32 [%own], %r1;";
        assert_eq!(run(body), words(|_| 1));
    });
}

#[test]
fn without_checks_only_bounds_are_kept() {
    with_standin(&[("CHECKS", "off")], &[], || {
        assert_eq!(run("ld.global.u32 %r1, [%blank];"), words(|index| index));
        assert_eq!(run("ld.global.u32 %r1, [%own+4];"), Err(Wait(700)));
    });
}

#[test]
fn the_log_shows_the_device_and_its_memory() {
    with_standin(&[], &[], || {
        run(STORE_SEVEN).unwrap();
        let log = log();
        assert!(log.contains("cuLaunchKernel device=1 result=0 allocated=392\n"), "{log}");
        assert!(!log.contains("device=0") && log.ends_with("allocated=0\n"), "{log}");
    });
}

#[test]
fn counters_are_exact() {
    with_standin(&[], &[], || {
        let body = "ld.global.u32 %r1, [%own]; mad.lo.s32 %r2, %index, 8, tile; st.shared.u32 [%r2], %r1;
            cvt.rn.f64.s32 %rd1, %r1; .local .b8 frame[8]; st.local.f64 [frame], %rd1;
            mad.wide.u32 %rd2, %index, 8, %words; bar.sync 0; st.global.u32 [%rd2], %r1;";
        launch(body, shape(1, 32)).unwrap();
        let expected = Counters {
            warp_instructions: 15,
            f64_instructions: 1,
            global_load_bytes: 128,
            global_load_sectors: 4,
            global_store_bytes: 128,
            global_store_sectors: 8,
            shared_passes: 2,
            shared_fewest_passes: 1,
            local_bytes: 256,
        };
        let report = report();
        assert_eq!((report.launches.len(), report.total("probe")), (1, expected));
        // cudarc adds waits of its own, so take their number from the log.
        let waits = log().lines().filter(|call| call.contains("Synchronize") || call.contains("DtoH")).count();
        assert_eq!(report.waits, waits as u64);
    });
}
