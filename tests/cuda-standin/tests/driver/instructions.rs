//! Instructions give the results that the PTX manual describes.

use crate::harness::*;

/// Checks the value that each thread leaves in `%r1`.
#[track_caller]
fn check(body: &str, expected: impl Fn(u32) -> u32) {
    assert_eq!(run(&format!("{body} st.global.u32 [%own], %r1;")), words(expected), "{body}");
}

#[test]
fn arithmetic_has_known_answers() {
    with_standin(&[], &[], || {
        for (body, expected) in [
            ("bfe.s32 %r1, 0xf00, 8, 4;", u32::MAX),
            ("bfind.u32 %r1, 0x500;", 10),
            ("bfind.shiftamt.u32 %r1, 0x500;", 21),
            ("prmt.b32 %r1, 0x33221100, 0x87665544, 0xf740;", 0xff87_4400),
            ("lop3.b32 %r1, 0xf0, 0xcc, 0xaa, 0x96;", 0x96),
            ("shf.l.wrap.b32 %r1, 0x80000000, 1, 33;", 3),
            ("mul24.lo.s32 %r1, 0xffffff, 5;", -5i32 as u32),
            ("add.cc.u32 %r2, -1, 1; addc.u32 %r1, 5, 0;", 6),
            ("sub.cc.u32 %r2, 0, 1; subc.u32 %r1, 5, 0;", 4),
            ("mul.hi.u64 %rd1, -1, 0x700000000; mov.b64 {_, %r1}, %rd1;", 6),
            ("{ .reg .b16 low, high; mov.b32 {low, high}, 0x12345678; mov.b32 %r1, {high, low}; }", 0x5678_1234),
            ("{ .reg .b16 half; cvt.rp.f16.f32 half, 0f3F800001; cvt.f32.f16 %r1, half; }", 0x3f80_2000),
            ("cvt.rz.f32.u32 %r1, -1;", 0x4f7f_ffff),
            ("cvt.rni.u8.f32 %r1, 0f44000000;", 255),
            ("add.sat.f32 %r1, 0f3F800000, 0f3F800000;", 0x3f80_0000),
            ("mul.ftz.f32 %r1, 0f00000001, 0f4B000000;", 0),
            ("ex2.approx.ftz.f32 %r1, 0f40400000;", 8f32.to_bits()),
            ("setp.eq.u32 %p1, 0, 1; setp.lt.and.s32 %p2|%p3, 2, 1, !%p1; selp.b32 %r1, 7, 8, %p3;", 7),
        ] {
            check(body, |_| expected);
        }
    });
}

#[test]
fn diverged_lanes_meet_again() {
    with_standin(&[], &[], || {
        let triangle = "mov.u32 %r1, 0; mov.u32 %r2, %index;
            again: setp.eq.u32 %p1, %r2, 0; @%p1 bra done;
            add.s32 %r1, %r1, %r2; sub.s32 %r2, %r2, 1; bra.uni again; done:";
        check(triangle, |index| index * (index + 1) / 2);
        check(&format!("{triangle} activemask.b32 %r1;"), |_| u32::MAX);
        let late_half = "setp.lt.u32 %p1, %laneid, 16; mov.u32 %r2, 1; @%p1 bra aside;
            meet: shfl.sync.bfly.b32 %r1, %r2, 16, 31, -1; bra done; aside: mov.u32 %r2, 2; bra meet; done:";
        check(late_half, |index| 1 + index / 16 % 2);
    });
}

#[test]
fn threads_exchange_values() {
    with_standin(&[], &[], || {
        check("shfl.sync.down.b32 %r1, %index, 3, 0x181f, -1;", |index| if index % 8 < 5 { index + 3 } else { index });
        check("shfl.sync.up.b32 %r2|%p1, %index, 2, 0, -1; selp.b32 %r1, %r2, 99, %p1;", |index| {
            if index % 32 < 2 { 99 } else { index - 2 }
        });
        check("shfl.sync.idx.b32 %r1, %index, 5, 31, -1;", |index| index / 32 * 32 + 5);
        check(
            "setp.lt.u32 %p1, %index, 35; vote.sync.ballot.b32 %r1, %p1, -1;",
            |index| if index < 32 { !0 } else { 7 },
        );
        check("setp.lt.u32 %p1, %index, 35; bar.red.popc.u32 %r1, 0, !%p1;", |_| 29);
    });
}

#[test]
fn every_space_can_be_addressed() {
    with_standin(&[], &[], || {
        check("ld.const.s16 %r1, [table+4];", |_| -2i32 as u32);
        check(
            ".local .align 8 .b8 frame[8]; st.local.v2.u32 [frame], {0, %index}; ld.local.u32 %r1, [frame+4];",
            |index| index,
        );
        let either_space = "st.shared.u32 [%slot], 99; cvt.u64.u32 %rd1, %slot; cvta.shared.u64 %rd1, %rd1;
            setp.lt.u32 %p1, %index, 9; selp.b64 %rd2, %rd1, %own, %p1; ld.u32 %r1, [%rd2];";
        check(either_space, |index| if index < 9 { 99 } else { index });
        check("ld.global.v2.u64 {%rd1, %rd2}, [%words+16]; bar.sync 0; mov.b64 {%r2, %r1}, %rd2;", |_| 7);
    });
}
