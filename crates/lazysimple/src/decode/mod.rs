//! The chunk decoder: whole records in, a `RecordBatch` out, with no threads and no I/O.
//!
//! A chunk is taken in blocks that fit the cache. For each, [`scan`] finds the separators,
//! [`rows`] makes a table of fields, and each selected [`column`] decodes its own cells. Columns
//! only report flaws. This module applies the policy to them.

mod bytes;
mod cells;
mod column;
mod kernels;
mod layout;
mod list;
mod map;
mod members;
mod primitive;
mod rows;
mod scan;
mod split;
mod tally;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;
use fearless_simd::Level;

use crate::cure::Cure;
use crate::diagnose;
use crate::error::{Error, ErrorKind, Result};
use crate::flaw::Flaw;
use crate::input::{Chunk, FirstRow, fields};
use crate::loss::Losses;
use crate::options::Options;
use crate::plan::{self, Leaf, Node, Shape};
use crate::recode::Recoded;
use cells::{Block, Finding, LANES, ROW};
use column::{Column, Scratch};
pub(crate) use kernels::number::{lone_double, lone_integer};
use rows::{Expected, RowTable, Rows};
use scan::{Bitmap, Tape};
pub(crate) use tally::Tally;

/// The slack that lets a chunk be decoded where it lies.
pub(crate) const PAD: usize = scan::PAD;

pub(crate) const DEFAULT_BATCH_SIZE: usize = 65_536;
/// A batch ends at this many values, so that short rows in a wide table cannot exhaust memory.
pub(crate) const MAX_BATCH_VALUES: usize = 2 << 20;
/// With the limit on a record, this keeps offsets within an `i32` even if every byte becomes U+FFFD.
const MAX_BATCH_BYTES: usize = 64 << 20;

/// Blocks are this large, or larger to hold [`BLOCK_GROUPS`], which repay the call to each column.
const BLOCK_BYTES: Range<usize> = 32 << 10..2 << 20;
const BLOCK_GROUPS: usize = 4;

/// What all decoders of one read have in common.
struct Plan {
    table: SchemaRef,
    output: SchemaRef,
    /// How many fields a whole row has.
    width: usize,
    /// The selected columns, each with its place in the row.
    columns: Vec<(usize, Arc<Node>)>,
    options: Options,
    /// The nesting levels at which selected columns split.
    levels: Vec<usize>,
    has_strings: bool,
    /// How many values a row has, counting one for each array or map.
    values_per_row: usize,
    simd: Level,
}

/// Decodes [`Chunk`]s into `RecordBatch`es on the calling thread.
///
/// ```
/// use lazysimple::driver::{Decoder, Splitter};
/// use lazysimple::{Losses, Options};
///
/// let (schema, options) = (lazysimple::schema("id int, name string")?, Options::new());
/// let mut decoder = Decoder::new(schema, options.clone(), None)?;
/// let (mut rows, mut losses) = (0, Losses::default());
/// for chunk in Splitter::new(&b"1\x01one\n2\x01two\n"[..], &options) {
///     let mut chunk = chunk?;
///     while !chunk.is_empty() {
///         decoder.decode(&mut chunk)?;
///         rows += decoder.flush(&mut losses)?.num_rows();
///     }
/// }
/// assert_eq!(rows, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Decoder {
    plan: Arc<Plan>,
    columns: Vec<Column>,
    /// What a finding's column refers to.
    nodes: Vec<Arc<Node>>,
    batch_size: usize,
    batch_bytes: usize,
    rows: usize,
    bytes: usize,
    tally: Tally,
    /// The mean length of a row in the last block.
    row_length: usize,
    recoded: Recoded,
    marks: Marks,
    table: RowTable,
    scratch: Box<Scratch>,
}

/// What the vector passes find in a block.
#[derive(Default)]
struct Marks {
    tape: Tape,
    escaped: Bitmap,
    separators: Vec<Bitmap>,
    special: Bitmap,
}

impl Decoder {
    /// A decoder for a table with this schema. It gives the columns of `projection`, in that
    /// order, and never parses the others.
    pub fn new(schema: SchemaRef, options: Options, projection: Option<&[usize]>) -> Result<Self> {
        Self::with_plan(
            Arc::new(Plan::new(schema, options, projection, Level::new())?),
            DEFAULT_BATCH_SIZE,
        )
    }

    fn with_plan(plan: Arc<Plan>, batch_size: usize) -> Result<Self> {
        let mut nodes = Vec::new();
        let columns = plan
            .columns
            .iter()
            .map(|(_, node)| Column::new(node, &plan.options, &mut nodes))
            .collect::<Result<_>>()?;
        let (tally, marks, table, scratch) = Default::default();
        let decoder = Self {
            plan,
            columns,
            nodes,
            batch_size,
            batch_bytes: MAX_BATCH_BYTES,
            rows: 0,
            bytes: 0,
            tally,
            row_length: 0,
            recoded: Recoded::default(),
            marks,
            table,
            scratch,
        };
        Ok(decoder.with_batch_size(batch_size))
    }

    /// Sets the most rows that a batch has. The default is 65,536.
    pub fn with_batch_size(mut self, rows: usize) -> Self {
        self.batch_size = rows.min(MAX_BATCH_VALUES / self.plan.values_per_row).max(1);
        self
    }

    /// Ends a batch soon after it has this much text. The default, and the most, is 64 MiB.
    pub fn with_batch_bytes(mut self, bytes: usize) -> Self {
        self.batch_bytes = bytes.clamp(1, MAX_BATCH_BYTES);
        self
    }

    /// An empty decoder with the same settings, for another thread.
    pub fn fork(&self) -> Self {
        Self::with_plan(self.plan.clone(), self.batch_size)
            .expect("this plan has made a decoder before")
            .with_batch_bytes(self.batch_bytes)
    }

    /// The schema of the batches.
    pub fn schema(&self) -> SchemaRef {
        self.plan.output.clone()
    }

    /// Whether the batch must be flushed before more can be decoded.
    pub fn is_full(&self) -> bool {
        self.rows >= self.batch_size || self.bytes >= self.batch_bytes
    }

    /// Takes records from the front of `chunk` until it is empty or the batch is full.
    ///
    /// After an error, the batch holds exactly the rows before the bad one.
    pub fn decode(&mut self, chunk: &mut Chunk) -> Result<()> {
        while !chunk.is_empty() && !self.is_full() {
            self.decode_block(chunk)?;
        }
        Ok(())
    }

    /// Gives the rows decoded since the last call, and adds what they lost to `losses`.
    pub fn flush(&mut self, losses: &mut Losses) -> Result<RecordBatch> {
        let (batch, tally) = self.take_batch()?;
        tally.record(usize::MAX, losses);
        Ok(batch)
    }

    /// Leaves the decoder empty, also when it fails.
    pub(crate) fn take_batch(&mut self) -> Result<(RecordBatch, Tally)> {
        let finished = self.finish_columns();
        if finished.is_err() {
            // A column that fails part way keeps some of its values, which later rows would get.
            *self = self.fork();
        }
        (self.rows, self.bytes) = (0, 0);
        Ok((finished?, self.tally.take()))
    }

    fn finish_columns(&mut self) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        let columns = self.columns.iter_mut().map(Column::finish).collect::<Result<_>>()?;
        let batch = RecordBatch::try_new_with_options(self.schema(), columns, &options);
        batch.map_err(|error| Error::new(ErrorKind::Schema, error.to_string()))
    }

    pub(crate) fn values_per_row(&self) -> usize {
        self.plan.values_per_row
    }

    /// Makes the next losses come with examples again.
    pub(crate) fn forget_examples(&mut self) {
        self.tally = Tally::default();
    }

    fn decode_block(&mut self, chunk: &mut Chunk) -> Result<()> {
        let (plan, options) = (&*self.plan, &self.plan.options);
        let most_rows = self.batch_size - self.rows;
        let mut first_row = chunk.first_row();
        let row_length = if self.row_length > 0 {
            self.row_length
        } else {
            first_row.map_or(1, |row| row.text.len() + 1)
        };
        let groups = (BLOCK_BYTES.start / row_length / LANES).max(BLOCK_GROUPS);
        let wanted =
            ((groups * LANES).min(most_rows) + 2).saturating_mul(row_length).min(BLOCK_BYTES.end);
        let mut length = options.terminator.boundary_after(chunk.text(), wanted);
        // Blank lines before the first row are a block of their own, with no row to match.
        if let Some(first) = first_row.take_if(|first| first.offset > chunk.offset()) {
            length = (first.offset - chunk.offset()).min(length as u64) as usize;
        }
        let to_check = first_row.filter(|first| first.offset == chunk.offset());
        if let Some(error) = to_check.and_then(|first| first.refusal(&plan.table, options)) {
            return Err(chunk.locate(error, chunk.offset()));
        }
        let is_recoded = options.recoding.changes(&chunk.text()[..length]);
        if is_recoded {
            self.recoded.fill(&chunk.text()[..length], options);
        }
        let data = if is_recoded { &self.recoded.data } else { chunk.padded(length) };
        // Where a position of the block is in what is left of the chunk.
        let original = |position: usize, is_boundary| {
            if is_recoded {
                self.recoded.original(position, is_boundary, &chunk.text()[..length], options)
            } else {
                position - PAD
            }
        };

        let has_special =
            self.marks.find(data, plan, is_recoded && self.recoded.is_valid_between_marks);
        // A group of a few cells costs what a full one does, so those rows wait for the next block.
        let lines = self.marks.tape.line_ends[0].max(self.marks.tape.line_ends[1]);
        let can_wait = lines > LANES
            && lines % LANES < LANES / 4
            && length < chunk.text().len()
            && !is_recoded;
        let most_rows = if can_wait { most_rows.min(lines - lines % LANES) } else { most_rows };
        let columns = plan.width;
        let expected = Expected { columns, fields: FirstRow::expected_fields(first_row, columns) };
        let (tape, findings) = (&self.marks.tape, &mut self.scratch.findings);
        findings.clear();
        let mut blank_lines = &[][..];
        let rows = match Rows::uniform(data, tape, expected, most_rows, options, findings) {
            Some(rows) => rows,
            None => {
                let records = options.terminator.records(&data[..data.len() - PAD], PAD);
                let emptied_if_blank = |(text, next): (Range<usize>, usize)| {
                    let is_blank = columns > 1 && options.is_blank(&data[text.clone()]);
                    (if is_blank { text.start..text.start } else { text }, next)
                };
                let records = records.map(emptied_if_blank);
                let rows;
                (rows, blank_lines) =
                    self.table.build(tape, records, expected, most_rows, options, findings);
                rows
            }
        };

        let special = has_special.then_some(&self.marks.special);
        let block =
            Block { data, level: plan.simd, options, separators: &self.marks.separators, special };
        for (column, (position, _)) in self.columns.iter_mut().zip(&plan.columns) {
            column.append_field(&block, &mut self.scratch, &rows, *position, &|_| true);
        }
        if plan.width > plan.table.fields().len() {
            self.scratch.findings.extend(rows.first_short(plan.width));
        }

        let describe = |finding: &Finding| {
            plan.describe(
                finding,
                &block,
                &self.nodes,
                chunk,
                original(finding.start as usize, false),
            )
        };
        let allowed = |finding: &Finding| options.policy.allowed(finding.flaw.kind());
        let findings = &self.scratch.findings;
        let refused = findings
            .iter()
            .filter(|finding| allowed(finding).is_none())
            .min_by_key(|finding| finding.start);
        let (good_rows, end) = match refused.map(|finding| rows.containing(finding.start)) {
            Some(row) => (row, rows.start(row) as usize),
            None => (rows.len, rows.end),
        };
        for finding in findings {
            let row = rows.containing(finding.start);
            if let Some(kind) = allowed(finding).filter(|_| row < good_rows) {
                let path = || {
                    self.nodes
                        .get(finding.column)
                        .map_or_else(Arc::default, |node| node.path.clone())
                };
                self.tally.add(finding.column, kind, self.rows + row, path, || describe(finding));
            }
        }
        self.tally.blank_lines.extend(
            blank_lines.iter().filter(|&&row| row <= good_rows).map(|row| (self.rows + row) as u32),
        );
        if options.keeps_rejects {
            let mut lossy: Vec<_> = findings
                .iter()
                .map(|finding| rows.containing(finding.start))
                .filter(|&row| row < good_rows)
                .collect();
            lossy.sort_unstable();
            lossy.dedup();
            let record = |row| {
                options
                    .terminator
                    .first_line(&chunk.text()[original(rows.start(row) as usize, false)..])
            };
            self.tally.rejects.extend(lossy.into_iter().map(|row| (self.rows + row, record(row))));
        }
        let (error, taken) = (refused.map(describe), original(end, true));

        self.rows += good_rows;
        self.bytes += taken;
        self.row_length = taken.div_ceil(good_rows.max(1));
        chunk.advance(taken);
        if error.is_some() {
            self.columns.iter_mut().for_each(|column| column.truncate(self.rows));
        }
        error.map_or(Ok(()), Err)
    }
}

impl Plan {
    fn new(
        table: SchemaRef,
        options: Options,
        projection: Option<&[usize]>,
        simd: Level,
    ) -> Result<Self> {
        plan::check_table(&table, &options)?;
        let projection =
            projection.map_or_else(|| (0..table.fields().len()).collect(), <[_]>::to_vec);
        let output = table
            .project(&projection)
            .map_err(|error| Error::new(ErrorKind::Options, error.to_string()))?;
        let positions: Vec<_> = plan::positions(table.fields().iter(), &options).collect();
        let width = table.fields().iter().map(|field| plan::width(field, &options)).sum();
        let plan_column = |&index: &usize| {
            Ok((positions[index], Node::column(&table.fields()[index], &options)?))
        };
        let columns: Vec<_> = projection.iter().map(plan_column).collect::<Result<_>>()?;
        let (mut levels, mut has_strings, mut values_per_row) = (Vec::new(), false, 0);
        for (_, node) in &columns {
            node.walk(&mut |node| {
                values_per_row += 1;
                match node.shape {
                    Shape::Leaf(leaf) => has_strings |= matches!(leaf, Leaf::Text(_)),
                    Shape::Spliced { .. } => {}
                    Shape::Map { level, .. } => levels.extend([level, level + 1]),
                    Shape::List { level, .. }
                    | Shape::Struct { level, .. }
                    | Shape::Union { level, .. } => levels.push(level),
                }
            });
        }
        levels.sort_unstable();
        levels.dedup();
        Ok(Self {
            output: Arc::new(output),
            width,
            table,
            columns,
            options,
            levels,
            has_strings,
            values_per_row: values_per_row.max(1),
            simd,
        })
    }

    #[cold]
    fn describe(
        &self,
        finding: &Finding,
        block: &Block,
        nodes: &[Arc<Node>],
        chunk: &Chunk,
        position: usize,
    ) -> Error {
        let (text, columns) = (block.text(finding.start, finding.length), self.width);
        let offset = chunk.offset() + position as u64;
        let first_row = chunk.first_row().filter(|first| first.offset <= offset);
        let error = match (finding.column, finding.flaw) {
            (ROW, Flaw::Ragged) => diagnose::ragged(text, first_row, columns, &self.options),
            (ROW, flaw) => flaw.error(text, "row"),
            (column, flaw) => {
                flaw.error(text, &nodes[column].type_name()).in_column(&nodes[column].path)
            }
        };
        let doubled =
            first_row.and_then(|it| diagnose::doubled_delimiter(it, columns, &self.options));
        let mut error = error.with_cures(doubled.or_else(|| self.cure(finding, text)));
        let is_quoted = finding.column != ROW && matches!(text, [b'"', .., b'"']);
        match first_row.filter(|first| offset <= first.offset + first.text.len() as u64) {
            Some(first) => {
                error =
                    diagnose::explain_first_row(error, first, finding.flaw, columns, &self.options);
            }
            None if is_quoted => error = error.with_notes([diagnose::QUOTED]),
            None => {}
        }
        chunk.locate(error, offset)
    }

    /// The option under which the finding's text would be read whole.
    fn cure(&self, finding: &Finding, text: &[u8]) -> Option<Cure> {
        if finding.column != ROW {
            return diagnose::cure_of_value(text, finding.flaw, &self.options);
        }
        let is_long =
            finding.flaw == Flaw::Surplus || fields(text, &self.options).count() > self.width;
        let ends_in_string = self.table.fields().last()?.data_type().is_string();
        let can_take_rest =
            ends_in_string && self.options.recoding.delimiter.is_none() && !self.options.takes_rest;
        (is_long && can_take_rest)
            .then(|| Cure::property("serialization.last.column.takes.rest", "true"))
    }
}

impl Marks {
    /// Runs the passes that the plan needs, and says whether any byte is special to strings.
    fn find(&mut self, data: &[u8], plan: &Plan, is_valid_between_marks: bool) -> bool {
        let options = &plan.options;
        let separator = |level| options.separator(level).expect("the plan has checked its levels");
        if let Some(escape) = options.escape {
            self.escaped.mark_escaped(plan.simd, data, escape);
        }
        let escaped = |level| options.escape_at(level).map(|_| &self.escaped);
        self.tape.scan(plan.simd, data, separator(0), options.terminator.bytes(), escaped(0));
        self.separators
            .resize_with(plan.levels.last().map_or(0, |deepest| deepest + 1), Bitmap::default);
        for &level in &plan.levels {
            self.separators[level].mark(plan.simd, data, separator(level), escaped(level));
        }

        // Cutting valid UTF-8 between its characters leaves it valid.
        let cuts_at_ascii = || {
            options.terminator.is_ascii()
                && plan.levels.iter().all(|&level| separator(level).is_ascii())
        };
        let fields_are_valid = || {
            is_valid_between_marks
                || separator(0).is_ascii()
                    && simdutf8::basic::from_utf8(&data[PAD..data.len() - PAD]).is_ok()
        };
        let is_valid = || self.tape.is_ascii || cuts_at_ascii() && fields_are_valid();
        let check_non_ascii = plan.has_strings && !is_valid();
        plan.has_strings
            && (check_non_ascii || options.escape.is_some())
            && self.special.mark_special(plan.simd, data, options.escape, check_non_ascii)
    }
}
