//! STRUCT and UNIONTYPE columns, after `LazyStruct` and `LazyUnion`. Each member gets a cell for
//! every one of the container's, which is missing where the member has no value.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Int8Array, StructArray, UnionArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{ArrowError, DataType, UnionMode};
use arrow_select::filter::filter;

use super::cells::{Block, Finding, lanes};
use super::column::{Column, Scratch, Values, take_buffer};
use super::layout::refused;
use super::split::Pieces;
use crate::error::Result;
use crate::flaw::Flaw;
use crate::plan::Node;
use crate::value::{Parsed, union_tag};

pub(super) struct Struct {
    level: usize,
    fields: Vec<Column>,
    /// What is left of this block's structs after the fields decoded so far.
    rest: Pieces,
    front: Pieces,
    /// A mask of the structs that are not NULL, for each group of this block.
    present: Vec<u64>,
}

impl Struct {
    pub fn new(level: usize, fields: Vec<Column>) -> Self {
        Self {
            level,
            fields,
            rest: Pieces::default(),
            front: Pieces::default(),
            present: Vec::new(),
        }
    }
}

impl Values for Struct {
    fn append(&mut self, block: &Block, scratch: &mut Scratch, _column: usize) -> u64 {
        self.rest.push_whole(block, &scratch.group);
        self.present.push(scratch.group.present);
        scratch.group.present
    }

    fn end_block(&mut self, block: &Block, scratch: &mut Scratch, column: usize) {
        let is_present = |index: usize| self.present[index / 64] >> (index % 64) & 1 == 1;
        let split_fields = self.fields.len() - usize::from(block.options.takes_rest);
        for field in &mut self.fields[..split_fields] {
            self.rest.split_front(block, self.level, &mut self.front);
            field.append(block, scratch, self.front.cells(), is_present);
        }
        if let Some(last) = self.fields.get_mut(split_fields) {
            last.append(block, scratch, self.rest.cells(), is_present);
        } else {
            let separator = block.options.separator(self.level);
            for (start, length) in
                self.rest.indices(false).map(|index| self.rest.cells().span(index))
            {
                if block.text(start, length).iter().any(|&byte| Some(byte) != separator) {
                    scratch.findings.push(Finding { start, length, column, flaw: Flaw::Surplus });
                }
            }
        }
        self.rest.truncate(0);
        self.present.clear();
    }

    fn truncate(&mut self, len: usize) {
        self.fields.iter_mut().for_each(|field| field.truncate(len));
    }

    fn finish(&mut self, node: &Node, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        struct_array(node, self.fields.iter_mut(), nulls)
    }
}

/// A struct of the flat dialect, which has no text of its own and is never NULL.
pub(super) struct Spliced(pub Vec<(usize, Column)>);

impl Values for Spliced {
    fn append(&mut self, _: &Block, _: &mut Scratch, _: usize) -> u64 {
        unreachable!("a spliced struct's cells go to its fields")
    }

    fn spliced(&mut self) -> Option<&mut [(usize, Column)]> {
        Some(&mut self.0)
    }

    fn truncate(&mut self, len: usize) {
        self.0.iter_mut().for_each(|(_, field)| field.truncate(len));
    }

    fn finish(&mut self, node: &Node, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        struct_array(node, self.0.iter_mut().map(|(_, field)| field), nulls)
    }
}

fn struct_array<'a>(
    node: &Node,
    columns: impl Iterator<Item = &'a mut Column>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let DataType::Struct(fields) = node.field.data_type() else {
        unreachable!("the plan makes structs of struct types")
    };
    let columns = columns.map(Column::finish).collect::<Result<_>>()?;
    Ok(Arc::new(
        StructArray::try_new(fields.clone(), columns, nulls)
            .map_err(|error| refused(error, node))?,
    ))
}

/// The tag of a NULL union.
const NO_TAG: i8 = -1;

pub(super) struct Union {
    level: usize,
    variants: Vec<Column>,
    tags: Vec<i8>,
    /// This block's unions, and after splitting their values.
    values: Pieces,
    selected: Pieces,
}

impl Union {
    pub fn new(level: usize, variants: Vec<Column>) -> Self {
        Self {
            level,
            variants,
            tags: Vec::new(),
            values: Pieces::default(),
            selected: Pieces::default(),
        }
    }
}

impl Values for Union {
    fn append(&mut self, block: &Block, scratch: &mut Scratch, column: usize) -> u64 {
        let Scratch { group, findings, .. } = scratch;
        self.values.push_whole(block, group);
        let (first, mut valid) = (self.tags.len(), 0);
        self.tags.resize(first + group.len, NO_TAG);
        for lane in lanes(group.present) {
            let (start, end) = (group.starts[lane], group.starts[lane] + group.lengths[lane]);
            let cut = block.separators[self.level].first(start, end);
            let text = (cut < end).then(|| block.text(start, cut - start));
            let Parsed { value: tag, flaw } =
                union_tag(text, self.variants.len(), block.options.is_hive());
            self.tags[first + lane] = tag.unwrap_or(NO_TAG);
            valid |= u64::from(tag.is_some()) << lane;
            findings.extend(flaw.map(|flaw| group.finding(lane, column, flaw)));
        }
        valid
    }

    fn end_block(&mut self, block: &Block, scratch: &mut Scratch, _column: usize) {
        let tags = &self.tags[self.tags.len() - self.values.len()..];
        self.values.split_front(block, self.level, &mut self.selected);
        for (tag, variant) in self.variants.iter_mut().enumerate() {
            let is_chosen = |index: usize| tags[index] == tag as i8;
            self.selected.select(&self.values, is_chosen);
            variant.append(block, scratch, self.selected.cells(), is_chosen);
        }
        self.values.truncate(0);
    }

    fn truncate(&mut self, len: usize) {
        self.tags.truncate(len);
        self.variants.iter_mut().for_each(|variant| variant.truncate(len));
    }

    fn finish(&mut self, node: &Node, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let mut tags = take_buffer(&mut self.tags);
        // An Arrow union has no NULL of its own, and shows one as a NULL first member.
        tags.iter_mut().for_each(|tag| *tag = (*tag).max(0));
        let variants = self.variants.iter_mut().map(Column::finish).collect::<Result<_>>()?;
        union_array(node.field.data_type(), tags, variants, nulls)
            .map_err(|error| refused(error, node))
    }
}

fn union_array(
    data_type: &DataType,
    tags: Vec<i8>,
    mut variants: Vec<ArrayRef>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef, ArrowError> {
    let (fields, mode) = match data_type {
        DataType::Union(fields, mode) => (fields, mode),
        DataType::Struct(fields) => {
            let tag_nulls = nulls.clone().filter(|_| fields[0].is_nullable());
            variants.insert(0, Arc::new(Int8Array::new(tags.into(), tag_nulls)));
            return Ok(Arc::new(StructArray::try_new(fields.clone(), variants, nulls)?));
        }
        _ => unreachable!("the plan makes unions of unions and marked structs"),
    };
    let mut offsets = None;
    if *mode == UnionMode::Dense {
        for (tag, variant) in variants.iter_mut().enumerate() {
            *variant = filter(
                variant,
                &BooleanArray::from_iter(tags.iter().map(|&chosen| chosen == tag as i8)),
            )?;
        }
        let mut counts = vec![0; variants.len()];
        let next_offset = |&tag: &i8| {
            counts[tag as usize] += 1;
            counts[tag as usize] - 1
        };
        offsets = Some(tags.iter().map(next_offset).collect());
    }
    let ids: Vec<_> = fields.iter().map(|(id, _)| id).collect();
    let type_ids = tags.iter().map(|&tag| ids[tag as usize]).collect();
    Ok(Arc::new(UnionArray::try_new(fields.clone(), type_ids, offsets, variants)?))
}
