//! Each fault that a kernel or a launch can have is caught, and its sound twin is not.

use cudarc::driver::LaunchConfig;
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as MAX_SHARED;

use crate::harness::Failure::{Launch, Load, Wait};
use crate::harness::*;

/// Stores to the thread's slot, then `between`, then reads the slot `distance` threads away.
fn exchange(between: &str, distance: u32) -> String {
    format!(
        "st.shared.u32 [%slot], %index; {between}
        xor.b32 %r1, %slot, {}; ld.shared.u32 %r2, [%r1]; st.global.u32 [%own], %r2;",
        4 * distance
    )
}

#[test]
fn overruns_are_illegal_addresses() {
    let messages = ["kernel probe, block [0, 0, 0], PTX line 12: thread 63 writes", "out of bounds of 128 bytes"];
    with_standin(&[], &messages, || {
        assert_eq!(run("st.global.u32 [%own+4], 0;"), Err(Wait(700)));
        assert_eq!(run("ld.global.u32 %r1, [%own+-4];"), Err(Wait(700)));
        assert_eq!(run("st.shared.u32 [%slot+4], 0;"), Err(Wait(700)));
        assert_eq!(run("st.shared.u32 [dynamic], 0;"), Err(Wait(700)));
        assert_eq!(run(".local .b8 frame[8]; st.local.u32 [frame+8], 0;"), Err(Wait(700)));
        let swapped_buffers = "mad.wide.u32 %rd1, %index, 4, %blank; st.global.u32 [%rd1], 0;";
        assert_eq!(run(swapped_buffers), Err(Wait(700)));
        assert_eq!(run("ld.global.v2.u32 {%r1, %r2}, [%own];"), Err(Wait(716)));
    });
}

#[test]
fn a_read_needs_a_barrier_after_the_write() {
    with_standin(&[], &["wrote it, with no barrier since"], || {
        let zeroed = "st.shared.u32 [%slot], 0; bar.sync 0;";
        assert_eq!(run(&format!("{zeroed} {}", exchange("", 32))), Err(Wait(719)));
        assert_eq!(run(&exchange("", 1)), Err(Wait(719)));
        assert_eq!(run(&exchange("bar.sync 0;", 32)), words(|index| index ^ 32));
    });
}

#[test]
fn an_overwrite_needs_a_barrier_after_the_reads() {
    with_standin(&[], &["read it, with no barrier since"], || {
        let overwrite = |between| format!("{} {between} st.shared.u32 [%slot], 0;", exchange("bar.sync 0;", 32));
        assert_eq!(run(&overwrite("")), Err(Wait(719)));
        assert_eq!(run(&overwrite("bar.sync 0;")), words(|index| index ^ 32));
        for threads in [32, 64] {
            let last = threads - 1;
            let last_reader_writes = format!(
                "ld.global.u32 %r1, [%words]; setp.eq.u32 %p1, %index, {last}; @%p1 st.global.u32 [%words], 1;"
            );
            assert_eq!(launch(&last_reader_writes, shape(1, threads)), Err(Wait(719)));
        }
    });
}

#[test]
fn a_warp_barrier_orders_only_its_members() {
    with_standin(&[], &["a race"], || {
        let halves = "and.b32 %r3, %index, 16; shl.b32 %r3, 0xffff, %r3; bar.warp.sync %r3;";
        assert_eq!(run(&exchange("bar.warp.sync -1;", 16)), words(|index| index ^ 16));
        assert_eq!(run(&exchange("bar.warp.sync -1;", 32)), Err(Wait(719)));
        assert_eq!(run(&exchange(halves, 8)), words(|index| index ^ 8));
        assert_eq!(run(&exchange(halves, 16)), Err(Wait(719)));
    });
}

#[test]
fn threads_share_a_word_only_by_reading_or_by_atomics() {
    with_standin(&[], &["another block wrote it"], || {
        let increment = "ld.global.u32 %r1, [%own]; add.s32 %r1, %r1, 1; st.global.u32 [%own], %r1;";
        assert_eq!(launch(increment, shape(2, 64)), Err(Wait(719)));
        assert_eq!(launch("st.global.u32 [%words], 1;", shape(1, 32)), Err(Wait(719)));
        assert_eq!(launch("ld.global.u32 %r1, [%words];", shape(2, 64)), words(|index| index));
        assert_eq!(launch("red.global.add.u32 [%words], 1;", shape(3, 64)).unwrap()[0], 192);
        let neighbouring_bytes = "mad.wide.u32 %rd1, %index, 1, %words; st.global.u8 [%rd1], 7;";
        assert_eq!(run(neighbouring_bytes), words(|index| if index < 16 { 0x0707_0707 } else { index }));
    });
}

#[test]
fn uninitialised_reads_are_caught() {
    with_standin(&[], &["uninitialised"], || {
        assert_eq!(run("ld.global.u32 %r1, [%blank];"), Err(Wait(719)));
        assert_eq!(run("ld.shared.u32 %r1, [%slot];"), Err(Wait(719)));
        let left_by_another_block =
            "setp.eq.u32 %p1, %ctaid.x, 0; @%p1 st.shared.u32 [%slot], 0; ld.shared.u32 %r1, [%slot];";
        assert_eq!(launch(left_by_another_block, shape(2, 64)), Err(Wait(719)));
    });
}

#[test]
fn a_shuffle_needs_every_lane_in_its_mask() {
    with_standin(&[], &["lanes 0xffff0000, which never arrive"], || {
        let shuffle =
            |mask| format!("setp.lt.u32 %p1, %laneid, 16; @%p1 shfl.sync.bfly.b32 %r1, %index, 1, 31, {mask};");
        assert_eq!(run(&shuffle("-1")), Err(Wait(719)));
        assert_eq!(run(&shuffle("0xffff")), words(|index| index));
    });
}

#[test]
fn launches_beyond_the_limits_are_refused() {
    with_standin(&[], &["cannot be launched"], || {
        let tall = LaunchConfig { grid_dim: (1, 65536, 1), ..shape(1, 32) };
        let greedy = LaunchConfig { shared_mem_bytes: 48 << 10, ..shape(1, 32) };
        for shape in [shape(0, 32), shape(1, 0), shape(1, 129), tall, greedy] {
            assert_eq!(launch("", shape), Err(Launch(1)));
        }
        let opt_in = |device| {
            let module = cudarc::driver::CudaContext::new(device).unwrap().load_module(kernel("")).unwrap();
            module.load_function("probe").unwrap().set_attribute(MAX_SHARED, 100 << 10).map_err(code)
        };
        assert_eq!([opt_in(0), opt_in(1)], [Ok(()), Err(1)]);
    });
}

#[test]
fn traps_and_unknown_instructions_are_named() {
    with_standin(&[], &["line 12: trap", "`frobnicate.b32`", "`add.odd.s32`"], || {
        assert_eq!(run("trap;"), Err(Wait(719)));
        assert_eq!(run("frobnicate.b32 %r1, %r2;"), Err(Load(218)));
        assert_eq!(run("add.odd.s32 %r1, %r2, 1;"), Err(Load(218)));
    });
}
