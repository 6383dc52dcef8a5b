//! ARRAY columns, after `LazyArray`.

use std::sync::Arc;

use arrow_array::{ArrayRef, FixedSizeListArray, LargeListArray, ListArray, UInt32Array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType};

use super::cells::{Block, lanes};
use super::column::{Column, Scratch, Values, take_buffer};
use super::layout::{refused, widen_offsets};
use super::split::Pieces;
use crate::error::Result;
use crate::flaw::Flaw;
use crate::plan::Node;

pub(super) struct List {
    level: usize,
    fixed_size: Option<i32>,
    offsets: Vec<i32>,
    items: Pieces,
    item: Column,
}

impl List {
    pub fn new(node: &Node, level: usize, item: Column) -> Self {
        let fixed_size = match node.field.data_type() {
            DataType::FixedSizeList(_, size) => Some(*size),
            _ => None,
        };
        Self { level, fixed_size, offsets: vec![0], items: Pieces::default(), item }
    }
}

impl Values for List {
    fn append(&mut self, block: &Block, scratch: &mut Scratch, column: usize) -> u64 {
        let Scratch { group, findings, .. } = scratch;
        let first = self.offsets.len() - 1;
        self.items.push_items(block, group, self.level, &mut self.offsets);
        let mut valid = group.present;
        if let Some(size) = self.fixed_size {
            for lane in lanes(valid)
                .filter(|lane| self.offsets[first + lane + 1] - self.offsets[first + lane] != size)
            {
                findings.push(group.finding(lane, column, Flaw::WrongSize));
                valid &= !(1 << lane);
            }
        }
        valid
    }

    fn end_block(&mut self, block: &Block, scratch: &mut Scratch, _column: usize) {
        self.item.append(block, scratch, self.items.cells(), |_| true);
        self.items.truncate(0);
    }

    fn truncate(&mut self, len: usize) {
        self.offsets.truncate(len + 1);
        self.item.truncate(self.offsets[len] as usize);
    }

    fn finish(&mut self, node: &Node, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let (offsets, items) = (take_buffer(&mut self.offsets), self.item.finish()?);
        self.offsets.push(0);
        list_array(node.field.data_type(), offsets, items, nulls)
            .map_err(|error| refused(error, node))
    }
}

fn list_array(
    data_type: &DataType,
    offsets: Vec<i32>,
    items: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef, ArrowError> {
    Ok(match data_type {
        DataType::List(item) => Arc::new(ListArray::try_new(
            item.clone(),
            OffsetBuffer::new(offsets.into()),
            items,
            nulls,
        )?),
        DataType::LargeList(item) => {
            Arc::new(LargeListArray::try_new(item.clone(), widen_offsets(&offsets), items, nulls)?)
        }
        DataType::FixedSizeList(item, size) => {
            // A NULL list still takes up its items.
            let rows = offsets.len() - 1;
            let is_valid = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            let slots = |row| (0..*size).map(move |slot| (row, slot));
            let indices: UInt32Array = (0..rows)
                .flat_map(slots)
                .map(|(row, slot)| is_valid(row).then(|| (offsets[row] + slot) as u32))
                .collect();
            let items = arrow_select::take::take(&items, &indices, None)?;
            Arc::new(FixedSizeListArray::try_new_with_length(
                item.clone(),
                *size,
                items,
                nulls,
                rows,
            )?)
        }
        _ => unreachable!("the plan makes lists of list types"),
    })
}
