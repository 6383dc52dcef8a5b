//! Encodes one leaf column of a row group, a page at a time.
//!
//! A column starts with a dictionary. When that stops paying, later pages are plain. They look for
//! repeats now and then, and go back to the dictionary if they find many.

use arrow_buffer::NullBuffer;
use fearless_simd::{Level, dispatch};
use parquet::schema::types::ColumnDescPtr;

use super::buffer::Buffer;
use super::choice::{self, Judge};
use super::chunk::{Chunk, ChunkBuilder, PageFacts};
use super::levels::Leaf;
use super::page::{Compressor, PageLevels, Shrinkage};
use super::values::{self, Dense, Input, Values};
use super::{Forms, hybrid};
use crate::error::Result;

/// A page ends with the batch that gives it this many slots.
const PAGE_SLOTS: usize = 30_000;
/// How many values a look for repeats takes.
const SAMPLE_VALUES: usize = 512;
/// So small a sample has fewer distinct values than this share only if the column has a few thousand.
const MOST_DISTINCT: f64 = 0.9;

/// What the columns of a row group use in turn.
pub(super) struct Shared {
    pub simd: Level,
    pub compressor: Compressor,
    /// A page also ends with the batch that gives it this many bytes.
    pub page_bytes: usize,
    pub body: Buffer<u8>,
    pub dense: Dense,
    /// How many rows the present batch has.
    pub batch_rows: usize,
    /// About how many rows will come after it, for each that has come.
    pub growth: f64,
}

/// How the present page holds its values.
enum Mode {
    Indexed(Judge),
    Plain { pages_until_look: u32 },
    AlwaysPlain,
}

pub(super) struct Column {
    values: Box<dyn Values>,
    mode: Mode,
    /// How many plain pages there are between two looks for repeats.
    look_interval: u32,
    all_values: usize,
    shrinkage: Shrinkage,
    chunk: ChunkBuilder,
    page: Page,
}

/// The page that is being filled.
struct Page {
    levels: PageLevels,
    rows: usize,
    values: usize,
    indices: Buffer<u32>,
    plain: Buffer<u8>,
}

impl Column {
    pub fn new(column: ColumnDescPtr, forms: Forms) -> Self {
        let values = values::for_column(&column, forms);
        let mode = match values.has_dictionary() {
            true => Mode::Indexed(Judge::default()),
            false => Mode::AlwaysPlain,
        };
        let levels = PageLevels::new(&column);
        Self {
            values,
            mode,
            look_interval: 2,
            all_values: 0,
            shrinkage: Shrinkage::default(),
            chunk: ChunkBuilder::new(column, forms),
            page: Page {
                levels,
                rows: 0,
                values: 0,
                indices: Buffer::default(),
                plain: Buffer::default(),
            },
        }
    }

    /// Adds one batch's values.
    pub fn write(&mut self, leaf: Leaf, shared: &mut Shared) -> Result<()> {
        let Leaf { array, present, slots } = leaf;
        let count = array.len() - present.map_or(0, NullBuffer::null_count);
        if let Mode::Plain { pages_until_look: 0 } = self.mode {
            self.look_for_repeats(&leaf, shared)?;
        }
        dispatch!(shared.simd, _ => self.page.levels.add(slots, present));
        self.page.rows += shared.batch_rows;
        self.page.values += count;
        self.all_values += count;

        let input = Input { array, present, count, simd: shared.simd, dense: &mut shared.dense };
        match &mut self.mode {
            _ if count == 0 => {}
            Mode::Plain { .. } | Mode::AlwaysPlain => {
                self.values.add_plain(input, &mut self.page.plain)?
            }
            Mode::Indexed(judge) => {
                self.values.add_indexed(input, self.page.indices.grow(count))?;
                let remaining = self.all_values as f64 * shared.growth;
                if !judge.goes_on(self.values.dictionary_size(), count, remaining) {
                    self.leave_dictionary(shared)?;
                }
            }
        }
        if self.page.levels.slots >= PAGE_SLOTS || self.page.plain.len() >= shared.page_bytes {
            self.end_page(shared)?;
        }
        Ok(())
    }

    /// Goes back to the dictionary if the first values of this batch, which starts a page, repeat.
    fn look_for_repeats(&mut self, leaf: &Leaf, shared: &mut Shared) -> Result<()> {
        let length = leaf.array.len().min(SAMPLE_VALUES);
        let array = leaf.array.slice(0, length);
        let present = leaf.present.map(|present| present.slice(0, length));
        let count = length - present.as_ref().map_or(0, NullBuffer::null_count);
        let mut trial = self.values.empty();
        if count > 0 {
            let input = Input {
                array: &array,
                present: present.as_ref(),
                count,
                simd: shared.simd,
                dense: &mut shared.dense,
            };
            trial.add_indexed(input, &mut vec![0; count])?;
        }
        let repeats = (trial.dictionary_size().entries as f64) < MOST_DISTINCT * count as f64;
        self.mode = match repeats && !choice::is_full(self.values.dictionary_size()) {
            true => Mode::Indexed(Judge::starting_at(self.values.dictionary_size())),
            false => Mode::Plain { pages_until_look: self.look_interval },
        };
        Ok(())
    }

    fn leave_dictionary(&mut self, shared: &mut Shared) -> Result<()> {
        let size = self.values.dictionary_size();
        if self.chunk.has_indexed_page() || choice::pays_for_one_page(size, self.page.values) {
            self.end_page(shared)?;
        } else {
            self.values.undo_dictionary(self.page.indices.as_slice(), &mut self.page.plain);
        }
        self.page.indices = Buffer::default();
        self.look_interval = self.look_interval.saturating_mul(2);
        self.mode = Mode::Plain { pages_until_look: self.look_interval };
        Ok(())
    }

    fn end_page(&mut self, shared: &mut Shared) -> Result<()> {
        let page = &mut self.page;
        if page.levels.slots == 0 {
            return Ok(());
        }
        let indices = page.indices.as_slice();
        let range = self.values.end_page(indices, &mut page.plain);
        let facts = PageFacts {
            rows: std::mem::take(&mut page.rows),
            slots: page.levels.slots,
            values: std::mem::take(&mut page.values),
            nans: range.nans,
            string_bytes: range.string_bytes,
            extremes: range.extremes,
            is_indexed: !indices.is_empty(),
        };

        let body = &mut shared.body;
        body.clear();
        dispatch!(shared.simd, _ => page.levels.write(body));
        if facts.is_indexed {
            let width = hybrid::width_of(self.values.dictionary_size().entries - 1);
            body.extend(&[width as u8]);
            dispatch!(shared.simd, _ => hybrid::encode(indices, width, body));
        }

        // What one kind of page does under the codec says nothing of the other.
        if self.chunk.last_page_is_indexed() != Some(facts.is_indexed) {
            self.shrinkage = Shrinkage::default();
        }
        let body = shared.compressor.compress(body, page.plain.as_slice(), &mut self.shrinkage)?;
        page.indices.clear();
        page.plain.clear();
        if let Mode::Plain { pages_until_look } = &mut self.mode {
            *pages_until_look = pages_until_look.saturating_sub(1);
        }
        self.chunk.add_page(facts, body)
    }

    pub fn finish(mut self, shared: &mut Shared) -> Result<Chunk> {
        if let Mode::Indexed(_) = self.mode {
            self.leave_dictionary(shared)?;
        }
        self.end_page(shared)?;
        let mut dictionary_size = 0;
        if self.chunk.has_indexed_page() {
            shared.body.clear();
            self.values.write_dictionary(&mut shared.body);
            let body =
                shared.compressor.compress(&mut shared.body, &[], &mut Shrinkage::default())?;
            dictionary_size =
                self.chunk.add_dictionary(self.values.dictionary_size().entries, body)?;
        }
        self.chunk.finish(dictionary_size, shared.compressor.codec())
    }
}
