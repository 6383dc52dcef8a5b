//! What every column decoder has in common, and which one a node of the plan gets.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBufferBuilder, NullBuffer};

use super::cells::{Block, Cells, Fields, Finding, Group, LANES};
use super::kernels::number::Digits;
use super::{bytes, list, map, members, primitive};
use crate::error::Result;
use crate::flaw::Flaw;
use crate::keys::Repeats;
use crate::options::Options;
use crate::plan::{Leaf, Node, Shape};

/// Working space that all columns share.
#[derive(Default)]
pub(super) struct Scratch {
    pub group: Group,
    pub packed: Group,
    pub digits: Digits,
    pub findings: Vec<Finding>,
}

/// The part of a column that depends on its type. For each block it is given all of its cells,
/// a group at a time, and then told that the block has ended.
pub(super) trait Values: Send {
    /// Appends a value for each lane of the scratch's group, and returns the lanes not NULL.
    /// `column` goes into findings.
    fn append(&mut self, block: &Block, scratch: &mut Scratch, column: usize) -> u64;

    /// A container decodes its children here, once for the whole block.
    fn end_block(&mut self, _block: &Block, _scratch: &mut Scratch, _column: usize) {}

    /// The fields of a spliced struct, each with its place among the struct's own. They take
    /// their cells directly from the struct's container.
    fn spliced(&mut self) -> Option<&mut [(usize, Column)]> {
        None
    }

    /// As the keys of maps: finds those that repeat an earlier key of the same map.
    fn find_repeats(&self, _repeats: Repeats) {}

    fn truncate(&mut self, len: usize);

    /// Hands over what was appended, and starts afresh.
    fn finish(&mut self, node: &Node, nulls: Option<NullBuffer>) -> Result<ArrayRef>;
}

pub(super) struct Column {
    node: Arc<Node>,
    /// The index of `node` in the decoder's list.
    id: usize,
    validity: BooleanBufferBuilder,
    has_nulls: bool,
    pub values: Box<dyn Values>,
}

impl Column {
    /// The decoder of `node`. It and the nodes inside it are added to `nodes`.
    pub fn new(node: &Arc<Node>, options: &Options, nodes: &mut Vec<Arc<Node>>) -> Result<Self> {
        let id = nodes.len();
        nodes.push(node.clone());
        let mut child = |node| Self::new(node, options, nodes);
        let values: Box<dyn Values> = match &node.shape {
            Shape::Leaf(Leaf::Text(text_type)) => {
                Box::new(bytes::Bytes::new(node, Some(*text_type)))
            }
            Shape::Leaf(Leaf::Binary) => Box::new(bytes::Bytes::new(node, None)),
            Shape::Leaf(leaf) => primitive::values(node, *leaf, options)?,
            Shape::List { level, item } => Box::new(list::List::new(node, *level, child(item)?)),
            Shape::Map { level, key, value } => {
                Box::new(map::Map::new(*level, child(key)?, child(value)?))
            }
            Shape::Struct { level, fields } => Box::new(members::Struct::new(
                *level,
                fields.iter().map(child).collect::<Result<_>>()?,
            )),
            Shape::Spliced { fields, .. } => {
                let placed = crate::plan::positions(fields.iter().map(|node| &node.field), options)
                    .zip(fields);
                Box::new(members::Spliced(
                    placed
                        .map(|(position, node)| Ok((position, child(node)?)))
                        .collect::<Result<_>>()?,
                ))
            }
            Shape::Union { level, variants } => Box::new(members::Union::new(
                *level,
                variants.iter().map(child).collect::<Result<_>>()?,
            )),
        };
        Ok(Self {
            node: node.clone(),
            id,
            validity: BooleanBufferBuilder::new(0),
            has_nulls: false,
            values,
        })
    }

    /// Appends a block's cells. `is_shown` says for each whether a NULL there would be seen, and
    /// not hidden by a NULL struct or another member of a union.
    pub fn append(
        &mut self,
        block: &Block,
        scratch: &mut Scratch,
        cells: Cells,
        is_shown: impl Fn(usize) -> bool,
    ) {
        self.append_field(block, scratch, &cells, 0, &is_shown);
    }

    /// As [`Self::append`], for the field at `position`.
    pub fn append_field(
        &mut self,
        block: &Block,
        scratch: &mut Scratch,
        fields: &dyn Fields,
        position: usize,
        is_shown: &dyn Fn(usize) -> bool,
    ) {
        let cells = fields.field(position);
        if let Some(spliced) = self.values.spliced() {
            for (offset, field) in spliced {
                field.append_field(block, scratch, fields, position + *offset, is_shown);
            }
            return self.validity.append_n(cells.len, true);
        }
        let first = self.validity.len();
        if self.append_nullable(block, scratch, cells)
            && self.node.is_required
            && let Some(index) =
                (0..cells.len).find(|&index| !self.is_valid(first + index) && is_shown(index))
        {
            let (start, length) = cells.span(index);
            scratch.findings.push(Finding { start, length, column: self.id, flaw: Flaw::Null });
        }
    }

    /// Appends a block's cells, and says whether any is NULL.
    pub fn append_nullable(&mut self, block: &Block, scratch: &mut Scratch, cells: Cells) -> bool {
        let mut any_null = false;
        for first in (0..cells.len).step_by(LANES) {
            scratch.group.load(block, &cells, first);
            let valid = self.values.append(block, scratch, self.id);
            self.validity.append_word(valid, scratch.group.len);
            any_null |= valid != u64::MAX >> (LANES - scratch.group.len);
        }
        self.values.end_block(block, scratch, self.id);
        self.has_nulls |= any_null;
        any_null
    }

    pub fn is_valid(&self, index: usize) -> bool {
        self.validity.get_bit(index)
    }

    pub fn truncate(&mut self, len: usize) {
        self.validity.truncate(len);
        self.values.truncate(len);
    }

    pub fn finish(&mut self) -> Result<ArrayRef> {
        let nulls = std::mem::take(&mut self.has_nulls)
            .then(|| NullBuffer::new(self.validity.finish_cloned()));
        self.validity.truncate(0);
        self.values.finish(&self.node, nulls.filter(|nulls| nulls.null_count() > 0))
    }
}

/// Takes a batch's buffer and leaves an empty one with room for a like batch, so that buffers are
/// neither regrown nor much too large.
pub(super) fn take_buffer<T>(buffer: &mut Vec<T>) -> Vec<T> {
    let room = buffer.len() + buffer.len() / 8 + 2 * LANES;
    let mut taken = std::mem::replace(buffer, Vec::with_capacity(room));
    if taken.capacity() > 2 * room {
        taken.shrink_to_fit();
    }
    taken
}
