//! Booleans, which are plain bits.

use arrow_array::cast::AsArray;
use arrow_buffer::BooleanBufferBuilder;

use super::{Input, PageRange, Values};
use crate::error::Result;
use crate::write::bounds::{Bound, Extremes};
use crate::write::buffer::Buffer;
use crate::write::choice::Size;

/// A page's bits wait here, since a batch need not end at a whole byte.
pub(super) struct Booleans(BooleanBufferBuilder);

impl Default for Booleans {
    fn default() -> Self {
        Self(BooleanBufferBuilder::new(0))
    }
}

impl Values for Booleans {
    fn add_plain(&mut self, input: Input, _: &mut Buffer<u8>) -> Result<()> {
        let bits = input.array.as_boolean().values();
        match input.present {
            Some(present) => present.valid_indices().for_each(|row| self.0.append(bits.value(row))),
            None => self.0.append_buffer(bits),
        }
        Ok(())
    }

    fn end_page(&mut self, _: &[u32], plain: &mut Buffer<u8>) -> PageRange {
        let bits = self.0.finish();
        if bits.is_empty() {
            return PageRange::default();
        }
        plain.extend(&bits.values()[..bits.len().div_ceil(8)]);
        let bound =
            |value: bool| Bound { rank: value.into(), bytes: vec![value.into()], is_exact: true };
        let trues = bits.count_set_bits();
        let extremes =
            Extremes::Known { least: bound(trues == bits.len()), greatest: bound(trues > 0) };
        PageRange { extremes, ..PageRange::default() }
    }

    fn has_dictionary(&self) -> bool {
        false
    }

    fn add_indexed(&mut self, _: Input, _: &mut [u32]) -> Result<()> {
        unreachable!("booleans have no dictionary")
    }

    fn dictionary_size(&self) -> Size {
        Size::default()
    }

    fn write_dictionary(&self, _: &mut Buffer<u8>) {}

    fn undo_dictionary(&mut self, _: &[u32], _: &mut Buffer<u8>) {}

    fn empty(&self) -> Box<dyn Values> {
        Box::new(Self::default())
    }
}
