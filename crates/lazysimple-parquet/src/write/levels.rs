//! Works out the repetition and definition levels of a column, on the way down to each leaf.
//!
//! A leaf has a *slot* for each of its values, and for each NULL or empty list above it.
//!
//! ```text
//! rows          [1, NULL]   []   NULL   [2]
//! repetition     0    1     0     0      0      0 starts a row
//! definition     3    2     1     0      3      how many of list, item and value are there
//! ```

use std::rc::Rc;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt64Array};
use arrow_buffer::{ArrowNativeType, NullBuffer};
use arrow_schema::{ArrowError, DataType, Field};

use crate::error::Result;

/// The definition level of a slot in which nothing is missing so far.
pub(super) const DEFINED: u16 = u16::MAX;

/// The slots of one array.
#[derive(Clone)]
pub(super) struct Slots {
    pub count: usize,
    /// `None` outside any list.
    pub repetition: Option<Rc<Vec<u16>>>,
    /// `None` if all are [`DEFINED`].
    pub definition: Option<Rc<Vec<u16>>>,
    /// The level that [`DEFINED`] stands for.
    depth: u16,
    /// How many lists the array is in.
    lists: u16,
    /// A slot with a lower definition level has no element in the array.
    floor: u16,
}

/// A column of primitive values.
#[derive(Clone, Copy)]
pub(super) struct Leaf<'a> {
    pub array: &'a dyn Array,
    /// The elements that are not NULL, and are not inside a NULL struct. `None` if all are.
    pub present: Option<&'a NullBuffer>,
    /// If the leaf is a whole column, they leave out its NULLs, and `present` has those.
    pub slots: &'a Slots,
}

/// Calls `visit` with each leaf of a top-level column, in the order of Parquet's columns.
pub(super) fn for_each_leaf(
    field: &Field,
    array: &ArrayRef,
    visit: &mut dyn FnMut(Leaf) -> Result<()>,
) -> Result<()> {
    let count = array.len();
    let slots = Slots { count, repetition: None, definition: None, depth: 0, lists: 0, floor: 0 };
    descend(field.is_nullable(), array, None, slots, visit)
}

/// `hidden` has the NULLs of the structs that the array is in.
fn descend(
    is_nullable: bool,
    array: &ArrayRef,
    hidden: Option<&NullBuffer>,
    mut slots: Slots,
    visit: &mut dyn FnMut(Leaf) -> Result<()>,
) -> Result<()> {
    if let Some(plain) = in_plain_layout(array)? {
        let is_nullable = is_nullable || has_nullable_runs(array.data_type());
        return descend(is_nullable, &plain, hidden, slots, visit);
    }
    let own = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    let present = NullBuffer::union(hidden, own.as_ref());
    let present = present.as_ref();
    if is_nullable {
        let is_whole_column = slots.depth == 0 && !array.data_type().is_nested();
        // The validity bitmap of a whole column is its levels already.
        if !is_whole_column && let Some(own) = &own {
            slots.mark_nulls(own);
        }
        slots.depth += 1;
    } else if present.map(NullBuffer::null_count) != hidden.map(NullBuffer::null_count) {
        let cause = "a field that is not nullable has a NULL".to_owned();
        return Err(ArrowError::InvalidArgumentError(cause).into());
    }

    let (item, lists) = match array.data_type() {
        DataType::Struct(fields) => {
            for (field, member) in fields.iter().zip(array.as_struct().columns()) {
                descend(field.is_nullable(), member, present, slots.clone(), visit)?;
            }
            return Ok(());
        }
        DataType::List(item) => {
            let lists = array.as_list::<i32>();
            (item, Lists::adjacent(lists.value_offsets(), lists.values(), present)?)
        }
        DataType::LargeList(item) => {
            let lists = array.as_list::<i64>();
            (item, Lists::adjacent(lists.value_offsets(), lists.values(), present)?)
        }
        DataType::Map(entry, _) => {
            let maps = array.as_map();
            let entries: ArrayRef = Arc::new(maps.entries().clone());
            (entry, Lists::adjacent(maps.value_offsets(), &entries, present)?)
        }
        _ => return visit(Leaf { array, present, slots: &slots }),
    };
    descend(item.is_nullable(), &lists.items, None, slots.of_items(&lists), visit)
}

/// The same values in a layout that has no indirection, if the array has another.
fn in_plain_layout(array: &ArrayRef) -> Result<Option<ArrayRef>> {
    let plain = match array.data_type() {
        DataType::Dictionary(_, values) => DataType::clone(values),
        DataType::RunEndEncoded(_, values) => values.data_type().clone(),
        DataType::Utf8View | DataType::LargeUtf8 => DataType::Utf8,
        DataType::BinaryView | DataType::LargeBinary => DataType::Binary,
        DataType::FixedSizeList(item, _)
        | DataType::ListView(item)
        | DataType::LargeListView(item) => DataType::LargeList(item.clone()),
        _ => return Ok(None),
    };
    Ok(Some(arrow_cast::cast(array, &plain)?))
}

/// Parquet's schema makes such a column nullable, whatever its own field says.
fn has_nullable_runs(data_type: &DataType) -> bool {
    matches!(data_type, DataType::RunEndEncoded(_, values) if values.is_nullable())
}

/// Lists, with just the items that are written.
struct Lists {
    /// 0 for a list that is NULL or hidden.
    lengths: Vec<u32>,
    items: ArrayRef,
}

impl Lists {
    fn adjacent<O: ArrowNativeType>(
        offsets: &[O],
        items: &ArrayRef,
        present: Option<&NullBuffer>,
    ) -> Result<Self> {
        let length = |(start, end): (&O, &O)| (end.as_usize() - start.as_usize()) as u32;
        let mut lengths: Vec<_> = offsets.iter().zip(&offsets[1..]).map(length).collect();
        let mut hides_items = false;
        for row in present.iter().flat_map(|present| absent_indices(present)) {
            hides_items |= std::mem::take(&mut lengths[row]) > 0;
        }
        if hides_items {
            let range = |(start, &length): (&O, &u32)| {
                let start = start.as_usize() as u64;
                start..start + u64::from(length)
            };
            let shown = UInt64Array::from_iter_values(offsets.iter().zip(&lengths).flat_map(range));
            return Ok(Self { items: arrow_select::take::take(items, &shown, None)?, lengths });
        }
        let first = offsets[0].as_usize();
        let last = offsets[lengths.len()].as_usize();
        let is_all = last - first == items.len();
        let items = if is_all { items.clone() } else { items.slice(first, last - first) };
        Ok(Self { lengths, items })
    }
}

fn absent_indices(present: &NullBuffer) -> Vec<usize> {
    (!present.inner()).set_indices().collect()
}

impl Slots {
    /// Ends the definition of each element that is NULL.
    fn mark_nulls(&mut self, nulls: &NullBuffer) {
        let levels = self.definition.get_or_insert_with(|| Rc::new(vec![DEFINED; self.count]));
        let levels = Rc::make_mut(levels);
        if self.count == nulls.len() {
            for slot in (!nulls.inner()).set_indices() {
                levels[slot] = levels[slot].min(self.depth);
            }
            return;
        }
        // One more, for the slots after the last element.
        let mut limits = vec![DEFINED; nulls.len() + 1];
        (!nulls.inner()).set_indices().for_each(|element| limits[element] = self.depth);
        let mut element = 0;
        for level in levels {
            let is_element = *level >= self.floor;
            *level = limits[element].min(*level);
            element += usize::from(is_element);
        }
    }

    /// The slots of the items, where these are the slots of the lists.
    fn of_items(&self, lists: &Lists) -> Self {
        let filled = lists.lengths.iter().filter(|&&length| length > 0).count();
        let count = self.count - filled + lists.items.len();
        let mut repetition = vec![self.lists + 1; count];
        let mut definition = vec![DEFINED; if filled == self.count { 0 } else { count }];
        let outer_repetition = self.repetition.as_deref().map_or(&[][..], Vec::as_slice);
        let outer_definition = self.definition.as_deref().map_or(&[][..], Vec::as_slice);

        let mut position = 0;
        let mut list = 0;
        for slot in 0..self.count {
            let level = outer_definition.get(slot).copied().unwrap_or(DEFINED);
            let is_list = level >= self.floor;
            let length = lists.lengths.get(list).copied().unwrap_or(0) * u32::from(is_list);
            repetition[position] = outer_repetition.get(slot).copied().unwrap_or(0);
            if let Some(own) = definition.get_mut(position) {
                *own = std::hint::select_unpredictable(length == 0, level.min(self.depth), DEFINED);
            }
            list += usize::from(is_list);
            position += length.max(1) as usize;
        }
        Self {
            count,
            repetition: Some(Rc::new(repetition)),
            definition: (!definition.is_empty()).then(|| Rc::new(definition)),
            depth: self.depth + 1,
            lists: self.lists + 1,
            floor: self.depth + 1,
        }
    }
}
