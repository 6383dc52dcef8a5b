//! MAP columns, after `LazyMap`. Entries with a NULL or repeated key keep their place,
//! and are filtered out when the batch is finished.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType};
use arrow_select::filter::filter;

use super::cells::{Block, Finding};
use super::column::{Column, Scratch, Values, take_buffer};
use super::layout::refused;
use super::split::Pieces;
use crate::error::Result;
use crate::flaw::Flaw;
use crate::keys::{KeyTable, Repeats};
use crate::plan::Node;

pub(super) struct Map {
    level: usize,
    offsets: Vec<i32>,
    /// How many maps came before this block.
    earlier_maps: usize,
    /// This block's entries, and after splitting their values.
    entries: Pieces,
    keys: Pieces,
    key: Column,
    value: Column,
    table: KeyTable,
    /// The entries to leave out, in order.
    dropped: Vec<usize>,
}

impl Map {
    pub fn new(level: usize, key: Column, value: Column) -> Self {
        let (entries, keys, table, dropped) = Default::default();
        Self { level, offsets: vec![0], earlier_maps: 0, entries, keys, key, value, table, dropped }
    }
}

impl Values for Map {
    fn append(&mut self, block: &Block, scratch: &mut Scratch, _column: usize) -> u64 {
        self.entries.push_items(block, &scratch.group, self.level, &mut self.offsets);
        scratch.group.present
    }

    fn end_block(&mut self, block: &Block, scratch: &mut Scratch, column: usize) {
        let offsets = &self.offsets[self.earlier_maps..];
        let first = offsets[0] as usize;
        self.entries.split_front(block, self.level + 1, &mut self.keys);
        let keys = self.keys.cells();
        let finding = |index, flaw| {
            let (start, length) = keys.span(index);
            Finding { start, length, column, flaw }
        };
        scratch
            .findings
            .extend(self.entries.indices(true).map(|index| finding(index, Flaw::NoKeySeparator)));

        let any_null = self.key.append_nullable(block, scratch, keys);
        let is_null = |entry| !self.key.is_valid(entry);
        let earlier = self.dropped.len();
        let found = &mut self.dropped;
        self.key.values.find_repeats(Repeats {
            table: &mut self.table,
            offsets,
            is_null: any_null.then_some(&is_null),
            found,
        });
        if any_null {
            self.dropped.extend((first..first + keys.len).filter(|&entry| is_null(entry)));
            self.dropped[earlier..].sort_unstable();
        }
        for &entry in &self.dropped[earlier..] {
            scratch.findings.push(finding(
                entry - first,
                if is_null(entry) { Flaw::NullKey } else { Flaw::RepeatedKey },
            ));
            self.entries.remove(entry - first);
        }

        self.value.append(block, scratch, self.entries.cells(), |index| {
            self.dropped.binary_search(&(first + index)).is_err()
        });
        self.entries.truncate(0);
        self.earlier_maps = self.offsets.len() - 1;
    }

    fn truncate(&mut self, len: usize) {
        self.offsets.truncate(len + 1);
        self.earlier_maps = len;
        let entries = self.offsets[len] as usize;
        self.dropped.retain(|&entry| entry < entries);
        self.key.truncate(entries);
        self.value.truncate(entries);
    }

    fn finish(&mut self, node: &Node, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let (offsets, dropped) =
            (take_buffer(&mut self.offsets), std::mem::take(&mut self.dropped));
        self.offsets.push(0);
        self.earlier_maps = 0;
        let columns = vec![self.key.finish()?, self.value.finish()?];
        map_array(node.field.data_type(), offsets, columns, &dropped, nulls)
            .map_err(|error| refused(error, node))
    }
}

fn map_array(
    data_type: &DataType,
    mut offsets: Vec<i32>,
    mut columns: Vec<ArrayRef>,
    dropped: &[usize],
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef, ArrowError> {
    let DataType::Map(entry, sorted) = data_type else {
        unreachable!("the plan makes maps of map types")
    };
    let DataType::Struct(fields) = entry.data_type() else {
        unreachable!("the plan checks entries")
    };
    if !dropped.is_empty() {
        let mut kept = vec![true; columns[0].len()];
        dropped.iter().for_each(|&entry| kept[entry] = false);
        let kept = BooleanArray::from(kept);
        columns = columns.iter().map(|column| filter(column, &kept)).collect::<Result<_, _>>()?;
        for offset in &mut offsets {
            *offset -= dropped.partition_point(|&entry| entry < *offset as usize) as i32;
        }
    }
    let entries = StructArray::try_new(fields.clone(), columns, None)?;
    Ok(Arc::new(MapArray::try_new(
        entry.clone(),
        OffsetBuffer::new(offsets.into()),
        entries,
        nulls,
        *sorted,
    )?))
}
