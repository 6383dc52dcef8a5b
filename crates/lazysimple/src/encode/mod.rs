//! The chunk encoder: a `RecordBatch` in, text out, with no threads and no I/O.
//!
//! Rows are taken in blocks that fit the cache. Each column prints its values into one [`Arena`],
//! a container joins its children's texts there, and the row joins the columns'.

mod arena;
mod containers;
mod kernels;
mod leaves;
mod strings;

use std::sync::Arc;

use arrow_array::{Array, RecordBatch};
use arrow_schema::SchemaRef;

use crate::error::{Error, ErrorKind, Result};
use crate::flaw::Flaw;
use crate::keys::KeyTable;
use crate::loss::Losses;
use crate::options::Options;
use crate::output::{self, Buffer, Place, Rules};
use crate::plan::{Node, Shape};
use arena::{Arena, Span};

const BLOCK_BYTES: usize = 48 << 10;
/// Fewer rows would not repay the call to each column, unless they are very long.
const BLOCK_ROWS: usize = 256;

/// A flaw in the value at `index` of the array being encoded. Each container turns its children's
/// indices into its own, so that at the top they are rows.
struct Finding<'a> {
    index: usize,
    node: Option<&'a Node>,
    flaw: Flaw,
    text: Span,
}

/// The state of encoding one block.
struct Block<'a> {
    rules: &'a Rules,
    arena: Arena,
    keys: KeyTable,
    findings: Vec<Finding<'a>>,
}

/// Encodes `RecordBatch`es as text on the calling thread.
pub struct Encoder {
    schema: SchemaRef,
    columns: Arc<[Arc<Node>]>,
    rules: Rules,
    arena: Arena,
    keys: KeyTable,
    /// The mean length of a row in the last block.
    row_length: usize,
}

impl Encoder {
    /// An encoder of batches with this schema.
    pub fn new(schema: SchemaRef, options: Options) -> Result<Self> {
        crate::plan::check_table(&schema, &options)?;
        let columns = schema
            .fields()
            .iter()
            .map(|field| Node::column(field, &options))
            .collect::<Result<_>>()?;
        Ok(Self::with_plan(schema, columns, Rules::new(options)))
    }

    fn with_plan(schema: SchemaRef, columns: Arc<[Arc<Node>]>, rules: Rules) -> Self {
        Self {
            schema,
            columns,
            rules,
            arena: Arena::default(),
            keys: KeyTable::default(),
            row_length: 0,
        }
    }

    /// An encoder with the same settings, for another thread.
    pub fn fork(&self) -> Self {
        Self::with_plan(self.schema.clone(), self.columns.clone(), self.rules.clone())
    }

    /// Appends the rows of `batch` to `out`, and what they lose to `losses`. `rows_before` is how
    /// many rows the file has so far: it numbers errors, and at 0 the header is written.
    pub fn encode(
        &mut self,
        batch: &RecordBatch,
        rows_before: u64,
        out: &mut Vec<u8>,
        losses: &mut Losses,
    ) -> Result<()> {
        self.check(batch)?;
        let mut done = 0;
        while done < batch.num_rows() {
            let rows = match self.row_length {
                0 => 16,
                length => {
                    (BLOCK_BYTES / length).max(BLOCK_ROWS.min(BLOCK_ROWS * 4096 / length)).max(1)
                }
            };
            let block = batch.slice(done, rows.min(batch.num_rows() - done));
            self.encode_halving(&block, rows_before + done as u64, out, losses)?;
            done += block.num_rows();
        }
        Ok(())
    }

    /// Appends what ends a file of `rows` rows.
    pub fn finish(&self, rows: u64, out: &mut Vec<u8>) {
        let mut edges = Buffer::default();
        if rows == 0 {
            output::file_start(None, &self.names(), &self.rules.options, &mut edges);
        }
        output::file_end(&self.rules.options, &mut edges);
        out.extend_from_slice(edges.text());
    }

    fn names(&self) -> Vec<&str> {
        self.schema.fields().iter().map(|field| field.name().as_str()).collect()
    }

    fn check(&self, batch: &RecordBatch) -> Result<()> {
        let refuse = |message| Error::new(ErrorKind::Schema, message);
        if batch.num_columns() != self.columns.len() {
            return Err(refuse(format!(
                "the batch has {} columns, but the schema has {}",
                batch.num_columns(),
                self.columns.len()
            )));
        }
        match self
            .columns
            .iter()
            .zip(batch.columns())
            .find(|(node, array)| !array.data_type().equals_datatype(node.field.data_type()))
        {
            Some((node, array)) => Err(refuse(format!(
                "the batch has {}, but the schema has {}",
                array.data_type(),
                node.field.data_type()
            ))
            .in_column(&node.path)),
            None => Ok(()),
        }
    }

    /// Rows far longer than those before them may not fit the arena together.
    fn encode_halving(
        &mut self,
        batch: &RecordBatch,
        rows_before: u64,
        out: &mut Vec<u8>,
        losses: &mut Losses,
    ) -> Result<()> {
        let half = batch.num_rows() / 2;
        match self.encode_block(batch, rows_before, out, losses) {
            Err(error) if error.kind() == ErrorKind::Limit && half > 0 => {
                self.encode_halving(&batch.slice(0, half), rows_before, out, losses)?;
                let rest = batch.slice(half, batch.num_rows() - half);
                self.encode_halving(&rest, rows_before + half as u64, out, losses)
            }
            Err(error) if error.kind() == ErrorKind::Limit => Err(error.at_row(rows_before + 1)),
            result => result,
        }
    }

    fn encode_block(
        &mut self,
        batch: &RecordBatch,
        rows_before: u64,
        out: &mut Vec<u8>,
        losses: &mut Losses,
    ) -> Result<()> {
        let options = &self.rules.options;
        self.arena.reset(&options.null);
        let (arena, keys) = (std::mem::take(&mut self.arena), std::mem::take(&mut self.keys));
        let mut block = Block { rules: &self.rules, arena, keys, findings: Vec::new() };
        let line_end = output::line_end(options);
        let rows =
            block.fields(&self.columns, batch.columns(), 0, Place::default(), Some(line_end))?;
        let mut findings = block.findings;
        (self.arena, self.keys) = (block.arena, block.keys);

        let (arena, separator) = (&self.arena, options.delimiters[0]);
        let separator_ends_rows = self.rules.ends_rows(separator);
        let text = &arena.buffer.text()[rows[0].start as usize..];
        let may_have_flaws = separator_ends_rows || output::row_flaw(text, options).is_some();
        for (index, &text) in rows.iter().enumerate().take_while(|_| may_have_flaws) {
            let line = arena.text(Span { len: text.len + line_end.len() as u32, ..text });
            let flaw = output::row_flaw(line, options).or_else(|| {
                (separator_ends_rows && arena.text(text).contains(&separator))
                    .then_some(Flaw::HasLineEnd)
            });
            findings.extend(flaw.map(|flaw| Finding { index, node: None, flaw, text }));
        }
        let recoded = options.recoding.changes(text).then(|| {
            let mut recoded = Vec::with_capacity(text.len());
            let is_one_text =
                line_end == b"\n" && options.recoding.spans_records(&options.terminator);
            if is_one_text
                && options.recoding.write(text, &options.terminator, &mut recoded).is_none()
            {
                return recoded;
            }
            recoded.clear();
            for (index, &text) in rows.iter().enumerate() {
                let flaw =
                    options.recoding.write(arena.text(text), &options.terminator, &mut recoded);
                findings.extend(flaw.map(|flaw| Finding { index, node: None, flaw, text }));
                recoded.extend_from_slice(line_end);
            }
            recoded
        });
        let mut start = Buffer::default();
        let at_start = (rows_before == 0)
            .then(|| {
                output::file_start(Some(arena.text(rows[0])), &self.names(), options, &mut start)
            })
            .flatten();

        findings.sort_by_key(|finding| finding.index);
        let flaws = findings
            .iter()
            .map(|finding| (finding.index, finding.node, finding.flaw, arena.text(finding.text)));
        for (index, node, flaw, text) in
            at_start.map(|(flaw, text)| (0, None, flaw, text)).into_iter().chain(flaws)
        {
            let path = node.map_or_else(Arc::default, |node| node.path.clone());
            let error = || {
                flaw.error(
                    &options.recoding.with_delimiters(text),
                    &node.map_or("row".to_owned(), Node::type_name),
                )
                .in_column(&path)
                .at_row(rows_before + index as u64 + 1)
            };
            let kind = options.policy.allowed(flaw.kind()).ok_or_else(error)?;
            losses.note(path.clone(), kind, error);
        }
        self.row_length = text.len() / rows.len();
        out.extend_from_slice(start.text());
        out.extend_from_slice(recoded.as_deref().unwrap_or(text));
        Ok(())
    }
}

impl<'a> Block<'a> {
    /// The text of each value of `array`.
    fn encode(&mut self, node: &'a Node, array: &dyn Array, place: Place) -> Result<Vec<Span>> {
        let spans = match &node.shape {
            Shape::Leaf(leaf) => self.leaf(node, *leaf, array, place)?,
            Shape::List { level, item } => self.list(node, *level, item, array, place)?,
            Shape::Map { level, key, value } => {
                self.map(node, *level, [key, value], array, place)?
            }
            Shape::Struct { level, fields } | Shape::Spliced { level, fields } => {
                self.structure(node, *level, fields, array, place)?
            }
            Shape::Union { level, variants } => self.union(node, *level, variants, array, place)?,
        };
        let is_absent = node.is_required && array.logical_null_count() > 0;
        if let Some(flaw) = is_absent
            .then_some(Flaw::Null)
            .or_else(|| self.rules.breakage(&self.rules.options.null, place))
        {
            self.report(node, &spans, |span, _| span.is_null().then_some(flaw));
        }
        Ok(spans)
    }

    /// Whether a value that is not NULL has the length of the NULL marker.
    fn any_as_long_as_null(&self, spans: &[Span]) -> bool {
        let length = self.arena.null().len;
        spans.iter().fold(false, |any, span| any | ((span.len == length) & !span.is_null()))
    }

    /// Records what `flaw` finds in each span and its text.
    fn report(
        &mut self,
        node: &'a Node,
        spans: &[Span],
        flaw: impl Fn(Span, &[u8]) -> Option<Flaw>,
    ) {
        for (index, &text) in spans.iter().enumerate() {
            if let Some(flaw) = flaw(text, self.arena.text(text)) {
                self.findings.push(Finding { index, node: Some(node), flaw, text });
            }
        }
    }

    /// Gives the findings from `first` on the index that `owner` says, or drops them.
    fn adopt(&mut self, first: usize, owner: impl Fn(usize) -> Option<usize>) {
        let children = self.findings.split_off(first);
        self.findings.extend(
            children
                .into_iter()
                .filter_map(|finding| Some(Finding { index: owner(finding.index)?, ..finding })),
        );
    }
}
