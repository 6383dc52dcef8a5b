//! Parquet's encoding of levels and of dictionary indices: runs of one value, and packed groups.
//!
//! ```text
//! a run:    varint(count << 1)       the value, in whole bytes
//! packed:   varint(groups << 1 | 1)  eight values a group, `width` bits each, lowest first
//! ```

use super::buffer::Buffer;

/// A dictionary has fewer entries than this many bits can number.
pub(super) const MOST_BITS: usize = 24;

/// How many bits the values up to `largest` take.
pub(super) fn width_of(largest: usize) -> usize {
    (usize::BITS - largest.leading_zeros()).max(1) as usize
}

/// Appends values of `width` bits, with runs where those are shorter.
#[inline(always)]
pub(super) fn encode<T: Copy + PartialEq + Into<u32>>(
    values: &[T],
    width: usize,
    out: &mut Buffer<u8>,
) {
    // A run costs its own head and value, and the head of the packed groups after it.
    let least_run = (8 * (3 + width.div_ceil(8)) / width).max(8);
    let changes: u32 =
        values.iter().zip(values.iter().skip(1)).map(|(a, b)| u32::from(a != b)).sum();
    if changes as usize * least_run / 2 > values.len() {
        return pack(values, width, out);
    }
    let mut packed_from = 0;
    let mut position = 0;
    while let Some(group) = values.get(position..position + 8) {
        let value = group[0];
        if group.iter().fold(false, |differs, other| differs | (*other != value)) {
            position += 8;
            continue;
        }
        let length = run_length(&values[position..]);
        if length < least_run && position + length < values.len() {
            position += length / 8 * 8;
            continue;
        }
        pack(&values[packed_from..position], width, out);
        run(value.into(), length, width, out);
        position += length;
        packed_from = position;
    }
    pack(&values[packed_from..], width, out);
}

#[inline(always)]
fn run_length<T: Copy + PartialEq>(values: &[T]) -> usize {
    let is_same =
        |block: &&[T; 32]| block.iter().fold(true, |all, value| all & (*value == values[0]));
    let whole = 32 * values.as_chunks().0.iter().take_while(is_same).count();
    whole + values[whole..].iter().take_while(|value| **value == values[0]).count()
}

/// Appends `count` times one value.
pub(super) fn run(value: u32, count: usize, width: usize, out: &mut Buffer<u8>) {
    varint(count << 1, out);
    out.extend(&value.to_le_bytes()[..width.div_ceil(8)]);
}

/// Appends values of one bit that are packed already.
pub(super) fn bitmap(bytes: &[u8], out: &mut Buffer<u8>) {
    varint(bytes.len() << 1 | 1, out);
    out.extend(bytes);
}

/// Only the last values of a page may be other than whole groups.
fn pack<T: Copy + Into<u32>>(values: &[T], width: usize, out: &mut Buffer<u8>) {
    if values.is_empty() {
        return;
    }
    varint(values.len().div_ceil(8) << 1 | 1, out);
    macro_rules! by_width {
        ($($bits:literal)*) => {
            match width {
                $($bits => pack_groups::<T, $bits>(values, out),)*
                _ => unreachable!("no value has more than MOST_BITS"),
            }
        };
    }
    by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24);
}

/// With the width a constant, every shift is one.
fn pack_groups<T: Copy + Into<u32>, const WIDTH: usize>(values: &[T], out: &mut Buffer<u8>) {
    let packed = |group: &[T; 8]| {
        let mut words = [0u64; MOST_BITS / 8];
        for (lane, &value) in group.iter().enumerate() {
            let value = u64::from(value.into());
            let word = lane * WIDTH / 64;
            let shift = lane * WIDTH % 64;
            words[word] |= value << shift;
            if shift + WIDTH > 64 {
                words[word + 1] |= value >> (64 - shift);
            }
        }
        words.map(u64::to_le_bytes)
    };
    let (groups, rest) = values.as_chunks::<8>();
    let room = out.grow(groups.len() * WIDTH).as_chunks_mut::<WIDTH>().0;
    for (group, bytes) in groups.iter().zip(room) {
        bytes.copy_from_slice(&packed(group).as_flattened()[..WIDTH]);
    }
    if let Some(&last) = rest.last() {
        let group = std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(last));
        out.extend(&packed(&group).as_flattened()[..WIDTH]);
    }
}

pub(super) fn varint(mut value: usize, out: &mut Buffer<u8>) {
    while value >= 0x80 {
        out.extend(&[value as u8 | 0x80]);
        value >>= 7;
    }
    out.extend(&[value as u8]);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(values: &[u32], width: usize) -> Vec<u8> {
        let mut out = Buffer::default();
        encode(values, width, &mut out);
        out.as_slice().to_vec()
    }

    #[test]
    fn the_formats_own_example_is_packed_as_it_shows() {
        assert_eq!(
            encoded(&[0, 1, 2, 3, 4, 5, 6, 7], 3),
            [0b11, 0b1000_1000, 0b1100_0110, 0b1111_1010]
        );
    }

    #[test]
    fn a_run_follows_whole_groups() {
        let values = [&[1, 0][..], &[5; 306]].concat();
        assert_eq!(encoded(&values, 4), [0b11, 0x01, 0x55, 0x55, 0x55, 0xd8, 0x04, 5]);
    }
}
