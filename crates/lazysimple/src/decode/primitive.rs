//! Columns of fixed-width values: a kernel reads what it can, and the complete parser the rest.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{ArrayRef, BooleanArray, PrimitiveArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer};
use arrow_schema::{DataType, TimeUnit};
use fearless_simd::dispatch;

use super::cells::{Block, Finding, Group, LANES, PACKED_LANES, lanes};
use super::column::{Scratch, Values, take_buffer};
use super::kernels::number::{Digits, Whole};
use super::kernels::{self, time};
use crate::error::{Error, ErrorKind, Result};
use crate::keys::Repeats;
use crate::options::Options;
use crate::plan::{Leaf, Node};
use crate::value::{Parsed, Zone, boolean, date, decimal, float, integer, timestamp};

type Kernel<T> = Box<dyn Fn(&mut Digits, &Block, &Group, &mut [T; LANES]) -> u64 + Send>;
type Parser<T> = Box<dyn Fn(&[u8], &Options) -> Parsed<T> + Send>;

struct Primitive<T> {
    values: Vec<T>,
    /// Where the kernel writes.
    group: Box<[T; LANES]>,
    kernel: Kernel<T>,
    /// How many groups the kernel is spared, after one in which it could read nothing.
    rest: u8,
    parser: Parser<T>,
    /// What makes two map keys the same. `None` equals nothing.
    identity: fn(T) -> Option<i128>,
    array: fn(Vec<T>, Option<NullBuffer>, &DataType) -> ArrayRef,
}

impl<T: ArrowNativeType> Values for Primitive<T> {
    fn append(&mut self, block: &Block, scratch: &mut Scratch, column: usize) -> u64 {
        let Scratch { group, packed, digits, findings } = scratch;
        if group.len < LANES || group.present.count_ones() > PACKED_LANES {
            let valid = self.parse(block, group, digits, findings, column);
            self.values.extend_from_slice(&self.group[..group.len]);
            return valid;
        }
        packed.pack(group);
        let lost = self.parse(block, packed, digits, findings, column) ^ packed.present;
        self.values.extend_from_slice(&[T::default(); LANES]);
        let values = self.values.last_chunk_mut::<LANES>().expect("they were just added");
        lanes(group.present).zip(&*self.group).for_each(|(lane, &value)| values[lane] = value);
        let unpacked = |packed| lanes(group.present).nth(packed).unwrap_or(0);
        lanes(lost).fold(group.present, |valid, packed| valid ^ 1 << unpacked(packed))
    }

    fn find_repeats(&self, repeats: Repeats) {
        repeats.find(|index| (self.identity)(self.values[index]));
    }

    fn truncate(&mut self, len: usize) {
        self.values.truncate(len);
    }

    fn finish(&mut self, node: &Node, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        Ok((self.array)(take_buffer(&mut self.values), nulls, node.field.data_type()))
    }
}

impl<T: ArrowNativeType> Primitive<T> {
    /// Fills [`Self::group`], and gives the lanes that are not NULL.
    #[inline(always)]
    fn parse(
        &mut self,
        block: &Block,
        group: &Group,
        digits: &mut Digits,
        findings: &mut Vec<Finding>,
        column: usize,
    ) -> u64 {
        let mut valid = 0;
        if self.rest > 0 {
            self.rest -= 1;
            self.group.fill(T::default());
        } else {
            valid = (self.kernel)(digits, block, group, &mut self.group) & group.present;
            self.rest =
                if valid == 0 && group.present == u64::MAX && group.longest > 0 { 15 } else { 0 };
        }
        if valid != group.present {
            // An empty cell is NULL in every such type.
            let filled = dispatch!(block.level, _ => group.lanes_where(|length| length > 0));
            for lane in lanes(filled & !valid) {
                let Parsed { value, flaw } = (self.parser)(group.text(block, lane), block.options);
                self.group[lane] = value.unwrap_or_default();
                valid |= u64::from(value.is_some()) << lane;
                findings.extend(flaw.map(|flaw| group.finding(lane, column, flaw)));
            }
        }
        valid
    }

    fn new<A: ArrowPrimitiveType<Native = T>>(
        kernel: impl Fn(&mut Digits, &Block, &Group, &mut [T; LANES]) -> u64 + Send + 'static,
        parser: impl Fn(&[u8], &Options) -> Parsed<T> + Send + 'static,
        identity: fn(T) -> Option<i128>,
    ) -> Box<Self> {
        Box::new(Self {
            values: Vec::new(),
            group: Box::new([T::default(); LANES]),
            kernel: Box::new(kernel),
            rest: 0,
            parser: Box::new(parser),
            identity,
            array: |values, nulls, data_type| {
                Arc::new(
                    PrimitiveArray::<A>::new(values.into(), nulls)
                        .with_data_type(data_type.clone()),
                )
            },
        })
    }
}

pub(super) fn values(node: &Node, leaf: Leaf, options: &Options) -> Result<Box<dyn Values>> {
    Ok(match (node.field.data_type(), leaf) {
        (DataType::Boolean, _) => booleans(),
        (DataType::Int8, _) => integers::<Int8Type>(),
        (DataType::Int16, _) => integers::<Int16Type>(),
        (DataType::Int32, _) => integers::<Int32Type>(),
        (DataType::Int64, _) => integers::<Int64Type>(),
        (DataType::UInt8, _) => integers::<UInt8Type>(),
        (DataType::UInt16, _) => integers::<UInt16Type>(),
        (DataType::UInt32, _) => integers::<UInt32Type>(),
        (DataType::UInt64, _) => integers::<UInt64Type>(),
        (DataType::Float32, _) => Primitive::new::<Float32Type>(
            Digits::floats,
            |text, options| float::parse(text, options.is_hive()),
            float::key,
        ),
        (DataType::Float64, _) => Primitive::new::<Float64Type>(
            Digits::doubles,
            |text, options| float::parse(text, options.is_hive()),
            float::key,
        ),
        (DataType::Decimal32(..), Leaf::Decimal { precision, scale }) => {
            decimals::<Decimal32Type>(precision, scale)
        }
        (DataType::Decimal64(..), Leaf::Decimal { precision, scale }) => {
            decimals::<Decimal64Type>(precision, scale)
        }
        (DataType::Decimal128(..), Leaf::Decimal { precision, scale }) => {
            decimals::<Decimal128Type>(precision, scale)
        }
        (DataType::Date32, _) => Primitive::new::<Date32Type>(
            |_, block, group, out| time::dates(block, group, out),
            |text, options| date::parse(text, options.is_hive()),
            itself,
        ),
        (DataType::Timestamp(unit, zone), _) => match unit {
            TimeUnit::Second => timestamps::<TimestampSecondType>(zone.is_some(), options),
            TimeUnit::Millisecond => {
                timestamps::<TimestampMillisecondType>(zone.is_some(), options)
            }
            TimeUnit::Microsecond => {
                timestamps::<TimestampMicrosecondType>(zone.is_some(), options)
            }
            TimeUnit::Nanosecond => timestamps::<TimestampNanosecondType>(zone.is_some(), options),
        },
        (other, _) => {
            let message =
                format!("only strings and binary are read into a dictionary, not {other}");
            return Err(Error::new(ErrorKind::Schema, message).in_column(&node.path));
        }
    })
}

fn itself<T: Into<i128>>(value: T) -> Option<i128> {
    Some(value.into())
}

fn booleans() -> Box<dyn Values> {
    let mut column = Primitive::new::<UInt8Type>(
        |_, block, group, out| kernels::booleans(block, group, out),
        |text, options| {
            boolean::parse(text, options.extended_booleans, options.is_hive()).map(u8::from)
        },
        itself,
    );
    column.array = |values, nulls, _| {
        Arc::new(BooleanArray::new(
            BooleanBuffer::collect_bool(values.len(), |index| values[index] != 0),
            nulls,
        ))
    };
    column
}

fn integers<A: ArrowPrimitiveType<Native: Whole>>() -> Box<dyn Values> {
    Primitive::new::<A>(
        Digits::integers,
        |text, options| integer::parse(text, options.is_hive()),
        itself,
    )
}

fn decimals<A: ArrowPrimitiveType<Native: Whole>>(precision: u8, scale: u8) -> Box<dyn Values> {
    Primitive::new::<A>(
        move |digits, block, group, out| digits.decimals(block, group, precision, scale, out),
        // The plan has checked that the precision fits the type.
        move |text, options| {
            decimal::parse(text, precision, scale, options.is_hive())
                .map(|value| value.try_into().unwrap_or_default())
        },
        itself,
    )
}

fn timestamps<A: ArrowTimestampType>(zoned: bool, options: &Options) -> Box<dyn Values> {
    let (formats, layout) =
        (&options.timestamp_formats, options.timestamp_formats.fixed_layout(options.is_hive()));
    let (has_kernel, offset) = match options.local_zone {
        _ if !formats.is_empty() && layout.is_none() => (false, None),
        _ if !zoned => (true, None),
        Zone::Fixed(offset) => (true, Some(offset)),
        Zone::Region(_) => (false, None),
    };
    Primitive::new::<A>(
        move |_, block, group, out| match &layout {
            _ if !has_kernel => {
                out.fill(0);
                0
            }
            Some(layout) => time::rearranged_timestamps(block, group, layout, A::UNIT, offset, out),
            None => time::timestamps(block, group, A::UNIT, offset, out),
        },
        move |text, options| timestamp::parse(text, A::UNIT, zoned, options),
        itself,
    )
}
