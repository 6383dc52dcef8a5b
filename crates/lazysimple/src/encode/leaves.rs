//! Prints a column of primitives, in any of Arrow's layouts.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, downcast_integer_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, TimeUnit};
use fearless_simd::{Level, dispatch};

use super::arena::{Arena, Span};
use super::containers::gather;
use super::kernels;
use super::{Block, Finding};
use crate::error::Result;
use crate::flaw::Flaw;
use crate::options::Dialect;
use crate::output::{Buffer, Place};
use crate::plan::{Leaf, Node};
use crate::value::digits::Slot;
use crate::value::{Parsed, Zone, boolean, date, decimal, float, timestamp};

impl<'a> Block<'a> {
    pub(super) fn leaf(
        &mut self,
        node: &'a Node,
        leaf: Leaf,
        array: &dyn Array,
        place: Place,
    ) -> Result<Vec<Span>> {
        if let Some(dictionary) = array.as_any_dictionary_opt() {
            return self.leaf(
                node,
                leaf,
                &gather(dictionary.values(), dictionary.keys(), node)?,
                place,
            );
        }
        let spans = match (leaf, array.data_type()) {
            (Leaf::Text(text_type), DataType::Utf8) => {
                return Ok(self.strings(node, text_type, array.as_string::<i32>(), place));
            }
            (Leaf::Text(text_type), DataType::LargeUtf8) => {
                return Ok(self.strings(node, text_type, array.as_string::<i64>(), place));
            }
            (Leaf::Text(text_type), _) => {
                return Ok(self.string_views(node, text_type, array.as_string_view(), place));
            }
            (Leaf::Binary, DataType::Binary) => {
                return Ok(self.binary(node, array.as_binary::<i32>(), place));
            }
            (Leaf::Binary, DataType::LargeBinary) => {
                return Ok(self.binary(node, array.as_binary::<i64>(), place));
            }
            (Leaf::Binary, DataType::BinaryView) => {
                return Ok(self.binary(node, array.as_binary_view(), place));
            }
            (Leaf::Binary, _) => return Ok(self.binary(node, array.as_fixed_size_binary(), place)),
            _ => self.scalars(node, leaf, array),
        };
        if !self.rules.scalars_are_safe {
            let rules = self.rules;
            self.report(
                node,
                &spans,
                |span, text| if span.is_null() { None } else { rules.flaw(text, place) },
            );
        }
        Ok(spans)
    }

    /// Lets `write` append each value that is not NULL.
    #[inline(always)]
    pub(super) fn each(
        &mut self,
        array: &dyn Array,
        mut write: impl FnMut(usize, &mut Buffer),
    ) -> Vec<Span> {
        let mut spans = vec![self.arena.null(); array.len()];
        for_each_valid(
            array,
            #[inline(always)]
            |index| spans[index] = self.arena.append(|out| write(index, out)),
        );
        spans
    }

    /// Lets `print` append all the values that are not NULL.
    #[inline(always)]
    fn print<T: Copy>(
        &mut self,
        array: &dyn Array,
        values: &[T],
        print: impl FnOnce(&mut Arena, &[T]) -> Vec<Span>,
    ) -> Vec<Span> {
        let indices = array.nulls().map(valid_indices).unwrap_or_default();
        let gathered: Vec<_> = indices.iter().map(move |&index| values[index]).collect();
        let printed = print(&mut self.arena, array.nulls().map_or(values, |_| &gathered));
        if array.nulls().is_none() {
            return printed;
        }
        let mut spans = vec![self.arena.null(); values.len()];
        indices.into_iter().zip(printed).for_each(|(index, span)| spans[index] = span);
        spans
    }

    /// Reports the values that `reads_back` doubts.
    fn verify<T: Copy>(
        &mut self,
        node: &'a Node,
        values: &[T],
        spans: &[Span],
        is_sure: impl Fn(T) -> bool,
        reads_back: impl Fn(T, &[u8]) -> bool,
    ) {
        if dispatch!(Level::new(), _ => values.iter().fold(true, |all, &value| all & is_sure(value)))
        {
            return;
        }
        for (index, (&value, &text)) in values.iter().zip(spans).enumerate() {
            if !text.is_null() && !is_sure(value) && !reads_back(value, self.arena.text(text)) {
                self.findings.push(Finding {
                    index,
                    node: Some(node),
                    flaw: Flaw::ReadsDifferently,
                    text,
                });
            }
        }
    }

    fn scalars(&mut self, node: &'a Node, leaf: Leaf, array: &dyn Array) -> Vec<Span> {
        let dialect = self.rules.options.dialect;
        match (leaf, array.data_type()) {
            (Leaf::Boolean, _) => {
                let booleans = array.as_boolean();
                self.each(array, |index, out| {
                    out.print(|slot| boolean::print(booleans.value(index), slot))
                })
            }
            (Leaf::Float, DataType::Float32) => {
                let values = array.as_primitive::<Float32Type>().values();
                self.print(array, values, |arena, values| floats(arena, values, dialect))
            }
            (Leaf::Float, _) => {
                self.print(array, array.as_primitive::<Float64Type>().values(), |arena, values| {
                    let short =
                        |value| float::millionths(value).filter(|_| dialect == Dialect::Hive);
                    kernels::numbers(values, short)
                        .and_then(|numbers| kernels::numerals::<true>(arena, &numbers, 6))
                        .unwrap_or_else(|| floats(arena, values, dialect))
                })
            }
            (Leaf::Decimal { precision, scale }, DataType::Decimal32(..)) => {
                self.decimals::<Decimal32Type>(node, array, precision, scale)
            }
            (Leaf::Decimal { precision, scale }, DataType::Decimal64(..)) => {
                self.decimals::<Decimal64Type>(node, array, precision, scale)
            }
            (Leaf::Decimal { precision, scale }, _) => {
                self.decimals::<Decimal128Type>(node, array, precision, scale)
            }
            (Leaf::Date, _) => {
                let days = array.as_primitive::<Date32Type>().values();
                let spans = self.print(array, days, |arena, days| {
                    kernels::dates(arena, days)
                        .unwrap_or_else(|| one_by_one(arena, days, date::print))
                });
                self.verify(
                    node,
                    days,
                    &spans,
                    |days| date::READABLE.contains(&days),
                    |_, _| false,
                );
                spans
            }
            (Leaf::Timestamp { unit, zoned }, _) => match unit {
                TimeUnit::Second => self.timestamps::<TimestampSecondType>(node, array, zoned),
                TimeUnit::Millisecond => {
                    self.timestamps::<TimestampMillisecondType>(node, array, zoned)
                }
                TimeUnit::Microsecond => {
                    self.timestamps::<TimestampMicrosecondType>(node, array, zoned)
                }
                TimeUnit::Nanosecond => {
                    self.timestamps::<TimestampNanosecondType>(node, array, zoned)
                }
            },
            _ => downcast_integer_array! {
                array => self.numerals(array, array.values(), 0),
                other => unreachable!("the plan does not take {other} for an integer")
            },
        }
    }

    fn numerals<T: Copy + Into<i128>>(
        &mut self,
        array: &dyn Array,
        values: &[T],
        scale: u8,
    ) -> Vec<Span> {
        self.print(array, values, |arena, values| {
            let print = |value: T, slot: &mut Slot| decimal::print(value.into(), scale, slot);
            kernels::numbers(values, |value| value.into().try_into().ok())
                .and_then(|numbers| kernels::numerals::<false>(arena, &numbers, scale.into()))
                .unwrap_or_else(|| one_by_one(arena, values, print))
        })
    }

    fn decimals<T: ArrowPrimitiveType<Native: Into<i128>>>(
        &mut self,
        node: &'a Node,
        array: &dyn Array,
        precision: u8,
        scale: u8,
    ) -> Vec<Span> {
        let (values, limit) =
            (array.as_primitive::<T>().values(), decimal::POWERS[usize::from(precision)]);
        let spans = self.numerals(array, values, scale);
        // Arrow does not hold values to their precision.
        self.verify(
            node,
            values,
            &spans,
            |value| value.into().unsigned_abs() < limit,
            |_, _| false,
        );
        spans
    }

    fn timestamps<T: ArrowTimestampType>(
        &mut self,
        node: &'a Node,
        array: &dyn Array,
        zoned: bool,
    ) -> Vec<Span> {
        let (values, options) = (array.as_primitive::<T>().values(), &self.rules.options);
        let instant = |value| timestamp::instant(value, T::UNIT);
        let spans = if zoned {
            self.each(array, |index, out| {
                out.print(|slot| {
                    timestamp::print(instant(values[index]), Some(&options.local_zone), slot)
                });
                out.push(b' ');
                out.extend(options.local_zone_name.as_bytes());
            })
        } else {
            self.print(array, values, |arena, times| {
                let print = |time, slot: &mut Slot| timestamp::print(instant(time), None, slot);
                kernels::timestamps(arena, times, T::UNIT)
                    .unwrap_or_else(|| one_by_one(arena, times, print))
            })
        };
        // A pattern may match the text in another way, and a region has times that occur twice.
        let is_simple = options.timestamp_formats.is_empty()
            && (!zoned || matches!(options.local_zone, Zone::Fixed(_)));
        let ordinary = timestamp::ordinary(T::UNIT);
        self.verify(
            node,
            values,
            &spans,
            |value| is_simple & ordinary.contains(&value),
            |value, text| timestamp::parse(text, T::UNIT, zoned, options) == Parsed::clean(value),
        );
        spans
    }

    fn binary<'v>(
        &mut self,
        node: &'a Node,
        array: impl arrow_array::ArrayAccessor<Item = &'v [u8]>,
        place: Place,
    ) -> Vec<Span> {
        let (rules, mut flaws) = (self.rules, Vec::new());
        let spans = self.each(&array, |index, out| {
            flaws.extend(
                rules.write_binary(array.value(index), place, out).map(|flaw| (index, flaw)),
            )
        });
        self.findings.extend(flaws.into_iter().map(|(index, flaw)| Finding {
            index,
            node: Some(node),
            flaw,
            text: spans[index],
        }));
        spans
    }
}

#[inline(always)]
fn one_by_one<T: Copy>(
    arena: &mut Arena,
    values: &[T],
    printer: impl Fn(T, &mut Slot) -> usize,
) -> Vec<Span> {
    values.iter().map(|&value| arena.append(|out| out.print(|slot| printer(value, slot)))).collect()
}

/// Reading a text that has only just been written stalls, so several are made before any is read.
fn floats<T: float::Float>(arena: &mut Arena, values: &[T], dialect: Dialect) -> Vec<Span> {
    const ABREAST: usize = 16;
    let (mut buffers, mut spans) =
        ([(); ABREAST].map(|()| zmij::Buffer::new()), Vec::with_capacity(values.len()));
    for values in values.chunks(ABREAST) {
        let mut texts = [""; ABREAST];
        for ((text, buffer), &value) in texts.iter_mut().zip(&mut buffers).zip(values) {
            *text = buffer.format(value);
        }
        for (&value, text) in values.iter().zip(texts) {
            spans.push(
                arena.append(|out| out.print(|slot| float::restyle(value, text, dialect, slot))),
            );
        }
    }
    spans
}

#[inline(always)]
fn for_each_valid(array: &dyn Array, mut visit: impl FnMut(usize)) {
    if let Some(nulls) = array.nulls() {
        for index in nulls.valid_indices() {
            visit(index);
        }
    } else {
        for index in 0..array.len() {
            visit(index);
        }
    }
}

fn valid_indices(nulls: &NullBuffer) -> Vec<usize> {
    let (mut indices, mut count) = (vec![0; nulls.len() - nulls.null_count()], 0);
    for (word, mut bits) in nulls.inner().bit_chunks().iter_padded().enumerate() {
        for index in &mut indices[count..][..bits.count_ones() as usize] {
            *index = 64 * word + bits.trailing_zeros() as usize;
            (bits, count) = (bits & (bits - 1), count + 1);
        }
    }
    indices
}
