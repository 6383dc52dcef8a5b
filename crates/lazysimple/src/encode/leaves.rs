//! Prints a column of primitives, in any of Arrow's layouts.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, GenericStringArray, OffsetSizeTrait, downcast_integer_array};
use arrow_schema::{DataType, TimeUnit};

use super::arena::Span;
use super::containers::gather;
use super::{Block, Finding};
use crate::error::Result;
use crate::flaw::Flaw;
use crate::output::{Buffer, Place};
use crate::plan::{Leaf, Node};
use crate::value::digits::{ROOM, Slot};
use crate::value::{Parsed, TextType, Zone, boolean, date, decimal, float, integer, timestamp};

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
                let views = array.as_string_view();
                let spans =
                    self.each(array, |index, out| out.extend(views.value(index).as_bytes()));
                return Ok(self.mend_strings(
                    node,
                    text_type,
                    spans,
                    |index| views.value(index),
                    place,
                ));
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
    fn each(&mut self, array: &dyn Array, mut write: impl FnMut(usize, &mut Buffer)) -> Vec<Span> {
        let mut spans = vec![self.arena.null(); array.len()];
        for_each_valid(
            array,
            #[inline(always)]
            |index| spans[index] = self.arena.append(|out| write(index, out)),
        );
        spans
    }

    /// As [`Self::each`], with the room for all made at once.
    #[inline(always)]
    fn print<T: Copy>(
        &mut self,
        array: &dyn Array,
        values: &[T],
        printer: impl Fn(T, &mut Slot) -> usize,
    ) -> Vec<Span> {
        let mut spans = vec![self.arena.null(); values.len()];
        let (text, room) = self.arena.buffer.split(ROOM * values.len());
        let (first, mut written) = (text.len(), 0);
        for_each_valid(
            array,
            #[inline(always)]
            |index| {
                let len = printer(values[index], room[written..].first_chunk_mut().unwrap());
                spans[index] = Span { start: first + written, len };
                written += len;
            },
        );
        self.arena.buffer.set_len(first + written);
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
        if values.iter().fold(true, |all, &value| all & is_sure(value)) {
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

    #[allow(clippy::redundant_closure, reason = "only a closure can be forced inline")]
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
                self.print(array, array.as_primitive::<Float32Type>().values(), |value, slot| {
                    float::print(value, dialect, slot)
                })
            }
            (Leaf::Float, _) => {
                self.print(array, array.as_primitive::<Float64Type>().values(), |value, slot| {
                    float::print(value, dialect, slot)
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
                let spans = self.print(
                    array,
                    days,
                    #[inline(always)]
                    |days, slot| date::print(days, slot),
                );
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
                array => self.print(array, array.values(), #[inline(always)] |value, slot| integer::print(value.into(), slot)),
                other => unreachable!("the plan does not take {other} for an integer")
            },
        }
    }

    fn decimals<T: ArrowPrimitiveType<Native: Into<i128>>>(
        &mut self,
        node: &'a Node,
        array: &dyn Array,
        precision: u8,
        scale: u8,
    ) -> Vec<Span> {
        let (values, limit) = (array.as_primitive::<T>().values(), 10u128.pow(precision.into()));
        let spans = self.print(
            array,
            values,
            #[inline(always)]
            |value, slot| decimal::print(value.into(), scale, slot),
        );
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
            self.print(
                array,
                values,
                #[inline(always)]
                |value, slot| timestamp::print(instant(value), None, slot),
            )
        };
        // A pattern may match the text in another way, and a region has times that occur twice.
        let is_simple = options.timestamp_formats.is_empty()
            && (!zoned || matches!(options.local_zone, Zone::Fixed(_)));
        self.verify(
            node,
            values,
            &spans,
            |value| is_simple & timestamp::ORDINARY.contains(&instant(value).seconds),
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

    /// Copies all the strings at once.
    fn strings<O: OffsetSizeTrait>(
        &mut self,
        node: &'a Node,
        text_type: TextType,
        array: &GenericStringArray<O>,
        place: Place,
    ) -> Vec<Span> {
        let offsets = array.value_offsets();
        let (first, end) = (offsets[0].as_usize(), offsets[array.len()].as_usize());
        let copy = self.arena.append(|out| out.extend(&array.value_data()[first..end]));
        let span = |index: usize| Span {
            start: copy.start + offsets[index].as_usize() - first,
            len: (offsets[index + 1] - offsets[index]).as_usize(),
        };
        let mut spans = vec![self.arena.null(); array.len()];
        for_each_valid(
            array,
            #[inline(always)]
            |index| spans[index] = span(index),
        );
        self.mend_strings(node, text_type, spans, |index| array.value(index), place)
    }

    /// Given strings that were just copied as they are, writes those again that need more.
    fn mend_strings<'v>(
        &mut self,
        node: &'a Node,
        text_type: TextType,
        mut spans: Vec<Span>,
        value: impl Fn(usize) -> &'v str,
        place: Place,
    ) -> Vec<Span> {
        let Some(first) = spans.iter().find(|span| !span.is_null()) else { return spans };
        let (rules, suspects) = (self.rules, self.rules.suspects(Some(place)));
        let any_suspect = suspects.any(self.arena.text_from(first.start));
        let marker = &rules.options.null;
        let may_be_marker = marker
            .first()
            .is_none_or(|&byte| memchr::memchr(byte, self.arena.text_from(first.start)).is_some());
        if !any_suspect && !may_be_marker && text_type == TextType::String {
            return spans;
        }
        for (index, span) in spans.iter_mut().enumerate().filter(|(_, span)| !span.is_null()) {
            let text = self.arena.text(*span);
            let fits = match text_type {
                TextType::String => true,
                TextType::Varchar(length) => text.len() <= length,
                TextType::Char(length) => text.len() == length && text.is_ascii(),
            };
            if !fits || rules.is_null(text) || (any_suspect && suspects.any(text)) {
                let (original, mut flaws) = (*span, Vec::new());
                *span = self.arena.append(|out| {
                    rules.write_string(value(index), text_type, place, out, |flaw| flaws.push(flaw))
                });
                self.findings.extend(flaws.into_iter().map(|flaw| Finding {
                    index,
                    node: Some(node),
                    flaw,
                    text: original,
                }));
            }
        }
        spans
    }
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
