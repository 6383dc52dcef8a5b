//! Joins the texts of a container's children.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::{Array, ArrayRef, OffsetSizeTrait, UInt64Array};
use arrow_schema::DataType;

use super::arena::{Arena, Span};
use super::{Block, Finding};
use crate::error::{Error, ErrorKind, Result};
use crate::flaw::Flaw;
use crate::keys::Repeats;
use crate::output::Place;
use crate::plan::{Leaf, Node, Shape};
use crate::value::{float, integer};

/// The values at these indices.
pub(super) fn gather(values: &dyn Array, indices: &dyn Array, node: &Node) -> Result<ArrayRef> {
    arrow_select::take::take(values, indices, None)
        .map_err(|error| Error::new(ErrorKind::Limit, error.to_string()).in_column(&node.path))
}

/// The children of a list or map array, as far as it uses them.
struct Items {
    first: usize,
    /// From 0.
    offsets: Vec<i32>,
}

impl Items {
    fn new(offsets: impl Iterator<Item = usize> + Clone, node: &Node) -> Result<Self> {
        let first = offsets.clone().next().unwrap_or(0);
        if offsets.clone().last().is_some_and(|end| end - first > i32::MAX as usize) {
            return Err(Error::new(ErrorKind::Limit, "a few rows have over two billion items")
                .in_column(&node.path));
        }
        Ok(Self { first, offsets: offsets.map(|offset| (offset - first) as i32).collect() })
    }

    fn of<O: OffsetSizeTrait>(offsets: &[O], node: &Node) -> Result<Self> {
        Self::new(offsets.iter().map(|offset| offset.as_usize()), node)
    }

    fn slice(&self, children: &dyn Array) -> ArrayRef {
        children.slice(self.first, self.offsets[self.offsets.len() - 1] as usize)
    }

    /// The text of each container, given the bounds of its joined items' `pieces`.
    fn spans(&self, bounds: &[u32], pieces: usize) -> Vec<Span> {
        let bound = |offset: i32| bounds[offset as usize * pieces];
        self.offsets
            .windows(2)
            .map(|items| Span::between(bound(items[0]), bound(items[1])))
            .collect()
    }

    fn owner(&self, child: usize) -> usize {
        self.offsets.partition_point(|&offset| offset as usize <= child) - 1
    }
}

/// About how many fields are put in the order of their rows at a time, so as to stay in the cache.
const TILE_SPANS: usize = 1024;

impl<'a> Block<'a> {
    fn separator(&self, level: usize) -> u8 {
        self.rules.options.separator(level).expect("the plan has checked its levels")
    }

    /// Puts in the NULLs of a container, and checks its own text.
    fn finish(
        &mut self,
        node: &'a Node,
        array: &dyn Array,
        mut spans: Vec<Span>,
        first_finding: usize,
        separators: &[u8],
        place: Place,
    ) -> Vec<Span> {
        if let Some(nulls) = array.nulls() {
            (!nulls.inner()).set_indices().for_each(|index| spans[index] = self.arena.null());
            self.adopt(first_finding, |index| nulls.is_valid(index).then_some(index));
        }
        let rules = self.rules;
        if rules.clashes(separators, place) || self.any_as_long_as_null(&spans) {
            self.report(node, &spans, |span, text| {
                if span.is_null() { None } else { rules.container_flaw(text, separators, place) }
            });
        }
        spans
    }

    pub(super) fn list(
        &mut self,
        node: &'a Node,
        level: usize,
        item: &'a Node,
        array: &dyn Array,
        place: Place,
    ) -> Result<Vec<Span>> {
        let (items, children) = match array.data_type() {
            DataType::List(_) => (
                Items::of(array.as_list::<i32>().offsets(), node)?,
                array.as_list::<i32>().values(),
            ),
            DataType::LargeList(_) => (
                Items::of(array.as_list::<i64>().offsets(), node)?,
                array.as_list::<i64>().values(),
            ),
            _ => {
                let list = array.as_fixed_size_list();
                (
                    Items::new(
                        (0..=list.len()).map(|index| index * list.value_length() as usize),
                        node,
                    )?,
                    list.values(),
                )
            }
        };
        let (separator, first_finding) = (self.separator(level), self.findings.len());
        let children = self.encode(item, &items.slice(children), place.before(separator))?;
        self.adopt(first_finding, |child| Some(items.owner(child)));
        let spans = items.spans(self.arena.join(&children, [separator; 2])?, 1);
        for (index, &text) in spans.iter().enumerate() {
            let has_items = items.offsets[index] < items.offsets[index + 1];
            if (text.len == 0) & has_items && !self.rules.is_null(b"") {
                self.findings.push(Finding {
                    index,
                    node: Some(node),
                    flaw: Flaw::LooksEmpty,
                    text,
                });
            }
        }
        Ok(self.finish(node, array, spans, first_finding, &[separator], place))
    }

    pub(super) fn map(
        &mut self,
        node: &'a Node,
        level: usize,
        [key, value]: [&'a Node; 2],
        array: &dyn Array,
        place: Place,
    ) -> Result<Vec<Span>> {
        let map = array.as_map();
        let entries = Items::of(map.offsets(), node)?;
        let (between, within, first_finding) =
            (self.separator(level), self.separator(level + 1), self.findings.len());
        let keys =
            self.encode(key, &entries.slice(map.keys()), place.before(between).before(within))?;
        let values = self.encode(value, &entries.slice(map.values()), place.before(between))?;

        let mut dropped: Vec<_> = (0..keys.len()).filter(|&entry| keys[entry].is_null()).collect();
        let repeats = Repeats {
            table: &mut self.keys,
            offsets: &entries.offsets,
            is_null: None,
            found: &mut dropped,
        };
        let (arena, is_float) = (&self.arena, matches!(key.shape, Shape::Leaf(Leaf::Float)));
        let is_double = key.value_type() == &DataType::Float64;
        // Equal values have equal text.
        repeats.find(|entry| match arena.text(keys[entry]) {
            _ if keys[entry].is_null() => None,
            text if is_float => float::key_text(text, is_double),
            text => Some(text),
        });
        self.findings.extend(dropped.into_iter().map(|index| Finding {
            index,
            node: Some(node),
            flaw: Flaw::DroppedKey,
            text: keys[index],
        }));
        self.adopt(first_finding, |entry| Some(entries.owner(entry)));

        let pairs: Vec<_> = keys.iter().zip(&values).map(|(&key, &value)| [key, value]).collect();
        let spans = entries.spans(self.arena.join(pairs.as_flattened(), [within, between])?, 2);
        if between == within {
            self.report(node, &spans, |span, _| (span.len > 0).then_some(Flaw::HasSeparator));
            self.adopt(first_finding, |index| array.is_valid(index).then_some(index));
        }
        Ok(self.finish(node, array, spans, first_finding, &[between, within], place))
    }

    /// Joins the fields of rows or structs. One more separator follows each, or else `ending`.
    pub(super) fn fields(
        &mut self,
        nodes: &'a [Arc<Node>],
        arrays: &[ArrayRef],
        level: usize,
        place: Place,
        ending: Option<&[u8]>,
    ) -> Result<Vec<Span>> {
        let separator = self.separator(level);
        let mut columns = Vec::with_capacity(nodes.len());
        for (node, array) in nodes.iter().zip(arrays) {
            let takes_rest = self.rules.options.takes_rest && columns.len() + 1 == nodes.len();
            columns.push(self.encode(
                node,
                array,
                if takes_rest { place } else { place.before(separator) },
            )?);
        }
        let Some(ending) = ending else { return self.join_rows(&columns, separator) };
        // The separator after each row makes room for one byte, and one more field for the others.
        if let Some(filler) = ending.get(2..) {
            columns.push(vec![self.arena.append(|out| out.extend(filler)); arrays[0].len()]);
        }
        let mut rows = self.join_rows(&columns, separator)?;
        let text = self.arena.buffer.text_mut();
        for row in &mut rows {
            row.len -= ending.len() as u32 - 1;
            match (ending, &mut text[(row.start + row.len) as usize..]) {
                ([byte], room) => room[0] = *byte,
                (_, room) => room[..ending.len()].copy_from_slice(ending),
            }
        }
        Ok(rows)
    }

    fn join_rows(&mut self, columns: &[Vec<Span>], separator: u8) -> Result<Vec<Span>> {
        let (width, count) = (columns.len(), columns[0].len());
        let tile_rows = (TILE_SPANS / width).max(1).next_multiple_of(8);
        let mut tile = vec![Span::default(); tile_rows.min(count) * width];
        let mut rows = Vec::with_capacity(count);
        for first in (0..count).step_by(tile_rows) {
            let tile = &mut tile[..tile_rows.min(count - first) * width];
            transpose(columns, first, tile);
            let bounds = self.arena.join(tile, [separator; 2])?;
            let starts = (0..tile.len()).step_by(width);
            rows.extend(starts.map(|start| Span::between(bounds[start], bounds[start + width])));
        }
        Ok(rows)
    }

    pub(super) fn structure(
        &mut self,
        node: &'a Node,
        level: usize,
        fields: &'a [Arc<Node>],
        array: &dyn Array,
        place: Place,
    ) -> Result<Vec<Span>> {
        let first_finding = self.findings.len();
        let spans = self.fields(fields, array.as_struct().columns(), level, place, None)?;
        if let Shape::Struct { .. } = node.shape {
            return Ok(self.finish(
                node,
                array,
                spans,
                first_finding,
                &[self.separator(level)],
                place,
            ));
        }
        self.adopt(first_finding, |index| array.is_valid(index).then_some(index));
        let nulls = (0..array.len()).filter(|&index| array.is_null(index));
        self.findings.extend(nulls.map(|index| Finding {
            index,
            node: Some(node),
            flaw: Flaw::NullFlatStruct,
            text: spans[index],
        }));
        Ok(spans)
    }

    pub(super) fn union(
        &mut self,
        node: &'a Node,
        level: usize,
        variants: &'a [Arc<Node>],
        array: &dyn Array,
        place: Place,
    ) -> Result<Vec<Span>> {
        let (separator, first_finding) = (self.separator(level), self.findings.len());
        let (children, choices) = union_choices(array);
        if self.rules.options.is_hive()
            && self.rules.options.recoding.delimiter.is_some()
            && choices.iter().any(Option::is_some)
        {
            return Err(Error::new(
                ErrorKind::Schema,
                "Hive's MultiDelimitSerDe cannot write a union",
            )
            .in_column(&node.path));
        }
        let (mut tags, mut values) =
            (vec![self.arena.null(); array.len()], vec![self.arena.null(); array.len()]);
        let print_tag = |arena: &mut Arena, tag: i8| {
            arena.append(|out| out.print(|slot| integer::print(tag.into(), slot)))
        };
        let known: Vec<_> = (0..variants.len())
            .map(|tag| {
                let text = print_tag(&mut self.arena, tag as i8);
                (text, self.rules.breakage(self.arena.text(text), place.before(separator)))
            })
            .collect();
        let mut rows_by_tag = vec![Vec::new(); variants.len()];
        for (index, choice) in choices.iter().enumerate() {
            let Some((tag, _)) = *choice else { continue };
            let flaw;
            (tags[index], flaw) = known
                .get(tag as usize)
                .copied()
                .unwrap_or_else(|| (print_tag(&mut self.arena, tag), Some(Flaw::ReadsDifferently)));
            rows_by_tag.get_mut(tag as usize).into_iter().for_each(|rows| rows.push(index));
            self.findings.extend(flaw.map(|flaw| Finding {
                index,
                node: Some(node),
                flaw,
                text: tags[index],
            }));
        }
        for ((variant, child), rows) in
            variants.iter().zip(children).zip(rows_by_tag).filter(|(_, rows)| !rows.is_empty())
        {
            let offsets = UInt64Array::from_iter_values(
                rows.iter().filter_map(|&row| Some(choices[row]?.1 as u64)),
            );
            let earlier = self.findings.len();
            let spans = self.encode(variant, &gather(child, &offsets, node)?, place)?;
            self.adopt(earlier, |child| Some(rows[child]));
            rows.iter().zip(spans).for_each(|(&row, span)| values[row] = span);
        }
        let mut spans = self.join_rows(&[tags, values], separator)?;
        for (span, _) in spans.iter_mut().zip(&choices).filter(|(_, choice)| choice.is_none()) {
            *span = self.arena.null();
        }
        Ok(self.finish(node, array, spans, first_finding, &[separator], place))
    }
}

/// Fills `tile` with the rows from `first` on.
fn transpose(columns: &[Vec<Span>], first: usize, tile: &mut [Span]) {
    /// Copying this many columns at a time shares the cost of stepping through the rows.
    const ABREAST: usize = 4;
    let (width, rows) = (columns.len(), first..first + tile.len() / columns.len());
    let (groups, rest) = columns.as_chunks::<ABREAST>();
    for (index, group) in groups.iter().enumerate() {
        let group = group.each_ref().map(|column| &column[rows.clone()]);
        for row in 0..rows.len() {
            tile[row * width + index * ABREAST..][..ABREAST]
                .copy_from_slice(&group.map(|column| column[row]));
        }
    }
    for (index, column) in (width - rest.len()..).zip(rest) {
        tile.chunks_mut(width)
            .zip(&column[rows.clone()])
            .for_each(|(row, &span)| row[index] = span);
    }
}

/// A union's tag, and where its value is in that member's array. `None` is NULL.
type Choice = Option<(i8, usize)>;

fn union_choices(array: &dyn Array) -> (Vec<&ArrayRef>, Vec<Choice>) {
    if let Some(marked) = array.as_struct_opt() {
        let tags = marked.column(0).as_primitive::<Int8Type>();
        // A union that is not NULL but has no tag gets one that is out of range.
        let choice = |index| {
            marked
                .is_valid(index)
                .then(|| (if tags.is_valid(index) { tags.value(index) } else { -1 }, index))
        };
        return (marked.columns()[1..].iter().collect(), (0..array.len()).map(choice).collect());
    }
    let union = array.as_union();
    let ids: Vec<_> = union.fields().iter().map(|(id, _)| id).collect();
    let first_nulls = union.child(ids[0]).logical_nulls();
    let choice = |index| {
        let (tag, offset) =
            (ids.iter().position(|&id| id == union.type_id(index))?, union.value_offset(index));
        // Reading shows a NULL union as a NULL first member.
        (tag > 0 || first_nulls.as_ref().is_none_or(|nulls| nulls.is_valid(offset)))
            .then_some((tag as i8, offset))
    };
    (ids.iter().map(|&id| union.child(id)).collect(), (0..array.len()).map(choice).collect())
}
