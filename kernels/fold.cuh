// Folds a window at one family of periods, and shows every element of every halving to a *judge*.
//
// Periods with the same fold length read mostly the same powers, and so do neighbouring elements. So a thread takes a
// short run of elements at all of a family's periods at once. A warp's lanes are the columns and, where those are fewer
// than 32, neighbouring runs; the stride between columns keeps them all in different banks.
//
// An element of a halved fold is the sum of two elements of the fold before. So a thread works down from the elements
// of, say, the fourth halving to their 16 elements each of the first fold, and nothing is stored. Halving a fold of odd
// length drops its middle element. To reach those too, the fourth halving is given one element too many. Its tree
// holds every dropped element, and one past the first fold's end.
//
// Long windows have more halvings. Those are made in the warp's own scratch, as [period][element][column].
//
// A judge has the type of a window's `Word`s, an odd length of `RUN`, and these functions. Their `level` is the number
// of halvings, or `DEEP` for any made in the scratch.
//
//     enter(level, terms, rise), leave(level, terms, rise)   before and after a level; `*rise` is its limit less 1
//     first(power, is_real)                                  a first fold's first term
//     join(level, front, back), see(level, element)          make an element, and note it
//     to_keep(element)                                       what the scratch holds for it
#pragma once

#include "common.cuh"

constexpr u32 DEEP = REGISTER_HALVINGS + 1;

/// The word so many bytes on. Counting in bytes saves a multiplication for each address.
template <class Word>
DEVICE Word* bytes_after(Word* word, u32 bytes) {
    return reinterpret_cast<Word*>(reinterpret_cast<char*>(word) + bytes);
}

template <u32 ADDS, class Judge>
struct Tree {
    using Word = typename Judge::Word;
    /// A run of elements of a fold, at each period of a family.
    struct Elements {
        Word at[Judge::RUN][ADDS - 1];
    };

    Judge& judge;
    /// Just past the first fold's last element, in the first stretch.
    const Word* end;
    u32 members, fold_bytes;
    /// For each halving, from one of the two elements that it sums to the other.
    u32 half_bytes[REGISTER_HALVINGS];

    template <u32 LEVEL>
    DEVICE Elements elements(Word* place) {
        Elements sums;
        if constexpr (LEVEL == 0) {
#pragma unroll
            for (u32 i = 0; i < Judge::RUN * (ADDS - 1); ++i) {
                const u32 offset = i / (ADDS - 1), member = i % (ADDS - 1);
                Word sum = judge.first(place[offset], place + offset < end && (members >> member & 1));
#pragma unroll
                for (u32 stretch = 1; stretch < ADDS; ++stretch) {
                    const u32 lag = (2 * stretch * member + ADDS - 1) / (2 * (ADDS - 1));
                    sum += bytes_after(place, stretch * fold_bytes)[offset + lag];
                }
                judge.see(0, sums.at[offset][member] = sum);
            }
        } else {
            // A loop at the top keeps the compiler from starting more loads than it has registers for.
            Elements front, back = {};
#pragma unroll(LEVEL < REGISTER_HALVINGS ? 2 : 1)
            for (u32 side = 0; side < 2; ++side) {
                front = back;
                back = elements<LEVEL - 1>(place);
                place = bytes_after(place, half_bytes[LEVEL - 1]);
            }
#pragma unroll
            for (u32 i = 0; i < Judge::RUN * (ADDS - 1); ++i) {
                const u32 offset = i / (ADDS - 1), member = i % (ADDS - 1);
                sums.at[offset][member] = judge.join(LEVEL, front.at[offset][member], back.at[offset][member]);
                judge.see(LEVEL, sums.at[offset][member]);
            }
        }
        return sums;
    }
};

/// What one lane folds. Its warp has 2^`log_columns` columns, and `slots` lanes for each.
struct Folder {
    float* window;
    /// At this lane's column.
    float* scratch;
    u32 log_columns, slot, slots, depth;

    /// Folds a family, with `HALVINGS` in registers: all that there are, or else the most. The whole warp calls it.
    template <u32 HALVINGS, class Judge>
    DEVICE void fold(Judge& judge, const Family& family, const float* rises) const {
        if (family.adds == 3) return fold<HALVINGS, 3>(judge, family, rises);
        if (family.adds == 4) return fold<HALVINGS, 4>(judge, family, rises);
        fold<HALVINGS, 5>(judge, family, rises);
    }

    template <u32 HALVINGS, u32 ADDS, class Judge>
    DEVICE void fold(Judge& judge, const Family& family, const float* rises) const {
        using Word = typename Judge::Word;
        Word* const words = reinterpret_cast<Word*>(window);
        Word* const kept = reinterpret_cast<Word*>(scratch);
        const u32 last_len = family.fold_len >> HALVINGS, member_bytes = afresh(4 * last_len << log_columns);
        const bool goes_on = depth > DEEP;

        Tree<ADDS, Judge> tree = {judge, words + family.fold_len, family.members, afresh(4 * family.fold_len)};
#pragma unroll
        for (u32 level = 0; level <= HALVINGS; ++level) {
            if (level > 0) tree.half_bytes[level - 1] = afresh(4 * half_of(family, level - 1));
            judge.enter(level, ADDS << level, rises + level);
        }
#pragma unroll 1
        for (u32 index = slot * Judge::RUN; index <= last_len; index += slots * Judge::RUN) {
            const auto sums = tree.template elements<HALVINGS>(words + afresh(index));
#pragma unroll
            for (u32 i = 0; i < Judge::RUN * (ADDS - 1); ++i) {
                const u32 offset = i / (ADDS - 1), member = i % (ADDS - 1);
                if (HALVINGS == REGISTER_HALVINGS && goes_on && index + offset < last_len) {
                    Word* const place = kept + (index + offset << log_columns);
                    *bytes_after(place, member * member_bytes) = judge.to_keep(sums.at[offset][member]);
                }
            }
        }
#pragma unroll
        for (u32 level = 0; level <= HALVINGS; ++level) {
            if (level < depth) judge.leave(level, ADDS << level, rises + level);
        }
        if constexpr (HALVINGS == REGISTER_HALVINGS) halve_scratch<ADDS>(judge, family, rises, member_bytes);
    }

    /// From one of the two elements that the next halving sums to the other, after so many halvings.
    static DEVICE u32 half_of(const Family& family, u32 halvings) { return ((family.fold_len >> halvings) + 1) / 2; }

    template <u32 ADDS, class Judge>
    DEVICE void halve_scratch(Judge& judge, const Family& family, const float* rises, u32 member_bytes) const {
        using Word = typename Judge::Word;
        if (depth <= DEEP) return;
#pragma unroll 1
        for (u32 halvings = DEEP; halvings < depth; ++halvings) {
            const u32 len = family.fold_len >> halvings, half_bytes = 4 * half_of(family, halvings - 1) << log_columns;
            judge.enter(DEEP, ADDS << REGISTER_HALVINGS, rises + halvings);
            __syncwarp();
#pragma unroll 1
            for (u32 index = slot; index < len; index += slots) {
                Word* const front = reinterpret_cast<Word*>(scratch) + (index << log_columns);
                Word halved[ADDS - 1];
#pragma unroll
                for (u32 member = 0; member < ADDS - 1; ++member) {
                    Word* const own = bytes_after(front, member * member_bytes);
                    judge.see(DEEP, halved[member] = judge.join(DEEP, *own, *bytes_after(own, half_bytes)));
                }
#pragma unroll
                for (u32 member = 0; member < ADDS - 1; ++member) {
                    *bytes_after(front, member * member_bytes) = halved[member];
                }
            }
            judge.leave(DEEP, ADDS << REGISTER_HALVINGS, rises + halvings);
        }
        __syncwarp();
    }
};
