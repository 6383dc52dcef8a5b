//! String and binary columns. Most cells are copied as they are; the rest go through
//! [`crate::value`].

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use fearless_simd::dispatch;

use super::cells::{Block, Group, LANES, lanes};
use super::column::{Scratch, Values, take_buffer};
use super::layout;
use crate::error::Result;
use crate::flaw::Flaw;
use crate::keys::Repeats;
use crate::plan::Node;
use crate::value::{TextType, binary, text};

pub(super) struct Bytes {
    /// `None` for BINARY. Otherwise every value is valid UTF-8.
    text_type: Option<TextType>,
    fixed_size: Option<usize>,
    offsets: Vec<i32>,
    values: Vec<u8>,
}

impl Bytes {
    pub fn new(node: &Node, text_type: Option<TextType>) -> Self {
        let fixed_size = match node.value_type() {
            DataType::FixedSizeBinary(size) => Some(*size as usize),
            _ => None,
        };
        Self { text_type, fixed_size, offsets: vec![0], values: Vec::new() }
    }

    /// The lanes whose value is not simply their text.
    #[inline(always)]
    fn unusual(&self, block: &Block, group: &mut Group) -> u64 {
        let Some(text_type) = self.text_type else {
            return if block.options.reads_base64() || self.fixed_size.is_some() {
                group.present
            } else {
                0
            };
        };
        let mut unusual = 0;
        if let Some(special) = block.special {
            for lane in 0..group.len.min(LANES) {
                let (start, end) = (group.starts[lane], group.starts[lane] + group.lengths[lane]);
                unusual |= u64::from(special.first(start, end) < end) << lane;
            }
        }
        if let TextType::Char(_) = text_type {
            for lane in lanes(group.present & !unusual) {
                let padding =
                    group.text(block, lane).iter().rev().take_while(|&&byte| byte == b' ').count();
                group.lengths[lane] -= padding as u32;
            }
        }
        if let Some(limit) = text_type.limit().filter(|&limit| group.longest as usize > limit) {
            for lane in lanes(group.lanes_where(|length| length as usize > limit) & !unusual) {
                unusual |= u64::from(text::characters(group.text(block, lane)) > limit) << lane;
            }
        }
        unusual
    }

    /// Copies each cell with one move of `WIDTH` bytes, which the next cell partly overwrites.
    #[inline(always)]
    fn copy<const WIDTH: usize>(&mut self, data: &[u8], group: &Group, lanes: Range<usize>) {
        let (starts, lengths) = (&group.starts[lanes.clone()], &group.lengths[lanes]);
        let first = self.values.len();
        self.values.resize(first + lengths.iter().sum::<u32>() as usize + WIDTH, 0);
        let spare = &mut self.values[first..];
        let (mut written, mut ends) = (0, [0; LANES]);
        for ((&start, &length), end) in starts.iter().zip(lengths).zip(&mut ends) {
            let (start, length) = (start as usize, length as usize);
            if length <= WIDTH {
                spare[written..written + WIDTH].copy_from_slice(&data[start..start + WIDTH]);
            } else {
                spare[written..written + length].copy_from_slice(&data[start..start + length]);
            }
            written += length;
            *end = (first + written) as i32;
        }
        self.values.truncate(first + written);
        self.offsets.extend_from_slice(&ends[..starts.len()]);
    }

    /// Long cells repay a call each, which spares clearing the room for them.
    #[inline(always)]
    fn copy_long(&mut self, block: &Block, group: &Group, lanes: Range<usize>) {
        for lane in lanes {
            self.values.extend_from_slice(group.text(block, lane));
            self.offsets.push(self.values.len() as i32);
        }
    }

    /// Appends one value by the complete rules, and says whether it is not NULL.
    #[inline(never)]
    fn append_unusual(&mut self, block: &Block, cell: &[u8], mut report: impl FnMut(Flaw)) -> bool {
        let start = self.values.len();
        match self.text_type {
            Some(text_type) => {
                text::parse(cell, text_type, block.options.escape, &mut self.values, &mut report)
            }
            None if block.options.reads_base64() => {
                binary::parse_base64(cell, &mut self.values).into_iter().for_each(&mut report)
            }
            None => self.values.extend_from_slice(cell),
        }
        let fits = self.fixed_size.is_none_or(|size| self.values.len() - start == size);
        if !fits {
            report(Flaw::WrongSize);
            self.values.truncate(start);
        }
        self.offsets.push(self.values.len() as i32);
        fits
    }
}

impl Values for Bytes {
    fn append(&mut self, block: &Block, scratch: &mut Scratch, column: usize) -> u64 {
        let Scratch { group, findings, .. } = scratch;
        dispatch!(block.level, _ => {
            let (mut valid, mut next) = (group.present, 0);
            for lane in lanes(self.unusual(block, group)).chain([group.len]) {
                match group.longest {
                    _ if next == lane => {}
                    ..=16 => self.copy::<16>(block.data, group, next..lane),
                    17..=128 => self.copy::<64>(block.data, group, next..lane),
                    _ => self.copy_long(block, group, next..lane),
                }
                if lane < group.len {
                    let report = |flaw| findings.push(group.finding(lane, column, flaw));
                    valid ^= u64::from(!self.append_unusual(block, group.text(block, lane), report)) << lane;
                }
                next = lane + 1;
            }
            valid
        })
    }

    fn find_repeats(&self, repeats: Repeats) {
        repeats.find(|index| {
            Some(&self.values[self.offsets[index] as usize..self.offsets[index + 1] as usize])
        });
    }

    fn truncate(&mut self, len: usize) {
        self.offsets.truncate(len + 1);
        self.values.truncate(self.offsets[len] as usize);
    }

    fn finish(&mut self, node: &Node, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let (offsets, values) = (take_buffer(&mut self.offsets), take_buffer(&mut self.values));
        self.offsets.push(0);
        // SAFETY: the offsets start at 0 and follow the length of `values`, which the decoder's
        // limits on a batch and a record keep within an `i32`. A string was either made valid by
        // `text::parse`, or copied from a cell with no special byte: one that is ASCII, or that
        // was cut from valid UTF-8 at separators that are whole characters.
        let array =
            unsafe { layout::plain_array(offsets, values, nulls, self.text_type.is_some()) };
        layout::convert(array, node)
    }
}
