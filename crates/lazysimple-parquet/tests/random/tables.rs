//! Random nested tables. The fuzz target `parquet` shares this file.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer, i256};
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, TimeUnit};
use fastrand::Rng;

pub struct Tables {
    pub rng: Rng,
}

impl Tables {
    /// Batches of one schema, with about `rows` rows at most in each.
    pub fn batches(&mut self, rows: usize) -> Vec<RecordBatch> {
        let schema = Arc::new(Schema::new(self.fields(0)));
        let mut batches = Vec::new();
        for _ in 0..self.rng.usize(1..5) {
            let length = self.rng.usize(..=rows);
            let columns = schema.fields().iter().map(|field| self.array(field, length)).collect();
            batches.push(RecordBatch::try_new(schema.clone(), columns).unwrap());
        }
        batches
    }

    fn fields(&mut self, depth: usize) -> Fields {
        (0..self.rng.usize(1..4)).map(|index| self.field(&format!("f{index}"), depth)).collect()
    }

    fn field(&mut self, name: &str, depth: usize) -> FieldRef {
        let data_type = match if depth < 4 { self.rng.u8(..12) } else { u8::MAX } {
            0 | 1 => DataType::List(self.field("element", depth + 1)),
            2 => DataType::LargeList(self.field("element", depth + 1)),
            3 => DataType::Struct(self.fields(depth + 1)),
            4 => {
                let key = Arc::new(Field::new("key", DataType::Utf8, false));
                let entry = DataType::Struct([key, self.field("value", depth + 1)].into());
                DataType::Map(Arc::new(Field::new("key_value", entry, false)), false)
            }
            5 => DataType::FixedSizeList(self.field("element", depth + 1), 2),
            _ => self.primitive(),
        };
        Arc::new(Field::new(name, data_type, self.rng.u8(..4) > 0))
    }

    fn primitive(&mut self) -> DataType {
        let precision = self.rng.u8(1..=38);
        let types = [
            DataType::Boolean,
            DataType::Int8,
            DataType::Int16,
            DataType::Int32,
            DataType::Int64,
            DataType::UInt8,
            DataType::UInt32,
            DataType::UInt64,
            DataType::Float32,
            DataType::Float64,
            DataType::Decimal128(precision, 1),
            DataType::Decimal128(precision, 0),
            DataType::Decimal256(precision + 38, 0),
            DataType::Date32,
            DataType::Timestamp(TimeUnit::Microsecond, None),
            DataType::Timestamp(TimeUnit::Nanosecond, Some("+00:00".into())),
            DataType::Utf8,
            DataType::Utf8,
            DataType::LargeUtf8,
            DataType::Utf8View,
            DataType::Binary,
            DataType::FixedSizeBinary(3),
            DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)),
        ];
        self.rng.choice(types).unwrap()
    }

    /// A slice out of a longer array.
    fn array(&mut self, field: &Field, length: usize) -> ArrayRef {
        let offset = self.rng.usize(..10);
        let whole = offset + length + self.rng.usize(..3);
        let share_of_nulls = self.rng.choice([0.0, 0.0, 0.05, 0.7, 1.0]).unwrap();
        let is_valid: NullBuffer = (0..whole).map(|_| self.rng.f64() >= share_of_nulls).collect();
        let nulls = (field.is_nullable() && share_of_nulls > 0.0).then_some(is_valid);
        let array: ArrayRef = match field.data_type() {
            DataType::List(item) => {
                let (offsets, items) = self.items(item, whole);
                Arc::new(ListArray::new(item.clone(), offsets, items, nulls))
            }
            DataType::LargeList(item) => {
                let (offsets, items) = self.items(item, whole);
                Arc::new(LargeListArray::new(item.clone(), offsets, items, nulls))
            }
            DataType::Map(entry, _) => {
                let (offsets, entries) = self.items(entry, whole);
                let entries = StructArray::from(entries.to_data());
                Arc::new(MapArray::new(entry.clone(), offsets, entries, nulls, false))
            }
            DataType::FixedSizeList(item, size) => Arc::new(FixedSizeListArray::new(
                item.clone(),
                *size,
                self.array(item, whole * 2),
                nulls,
            )),
            DataType::Struct(fields) => {
                let columns = fields.iter().map(|field| self.array(field, whole)).collect();
                Arc::new(StructArray::new(fields.clone(), columns, nulls))
            }
            primitive => {
                let data = self.values(primitive, whole).to_data().into_builder().nulls(nulls);
                make_array(data.build().unwrap())
            }
        };
        array.slice(offset, length)
    }

    /// NULL lists have items too, as Arrow allows.
    fn items<O: OffsetSizeTrait>(
        &mut self,
        item: &Field,
        lists: usize,
    ) -> (OffsetBuffer<O>, ArrayRef) {
        let longest = self.rng.choice([0, 1, 2, 3]).unwrap();
        let lengths: Vec<_> = (0..lists).map(|_| self.rng.usize(..=longest)).collect();
        let items = self.array(item, lengths.iter().sum());
        (OffsetBuffer::from_lengths(lengths), items)
    }

    /// From one value to as many as there are rows, so that dictionaries both pay and overflow.
    fn values(&mut self, data_type: &DataType, length: usize) -> ArrayRef {
        let distinct = self.rng.choice([1, 3, 300, 70_000, u64::MAX]).unwrap();
        let spread = self.rng.choice([1, 1, 0x9e37_79b9_7f4a_7c15_u64]).unwrap();
        let repeats = self.rng.choice([0.0, 0.0, 0.99]).unwrap();
        let has_nan = self.rng.u8(..4) == 0;
        let mut last = 0;
        let numbers = (0..length).map(|_| {
            if self.rng.f64() >= repeats {
                last = self.rng.u64(..distinct).wrapping_sub(1).wrapping_mul(spread) as i64;
            }
            last
        });
        let float = |n: i64| match n {
            0 => 0.0,
            1 => -0.0,
            7 => f64::INFINITY,
            -1 if has_nan => f64::NAN,
            n => n as f64 / 8.0,
        };
        let text = |n: i64| {
            let pad = ["", "é", "\u{10ffff}", "a"][n as usize % 4].repeat(n as usize % 3 * 20);
            if n == 0 { String::new() } else { format!("{pad}{n:x}") }
        };
        macro_rules! of {
            ($kind:ty, $value:expr) => {
                Arc::new(
                    PrimitiveArray::<$kind>::from_iter_values(numbers.map($value))
                        .with_data_type(data_type.clone()),
                )
            };
        }
        match data_type {
            DataType::Boolean => {
                Arc::new(BooleanArray::from(numbers.map(|n| n & 1 == 1).collect::<Vec<_>>()))
            }
            DataType::Int8 => of!(Int8Type, |n| n as i8),
            DataType::Int16 => of!(Int16Type, |n| n as i16),
            DataType::Int32 => of!(Int32Type, |n| n as i32),
            DataType::Int64 => of!(Int64Type, |n| n),
            DataType::UInt8 => of!(UInt8Type, |n| n as u8),
            DataType::UInt32 => of!(UInt32Type, |n| n as u32),
            DataType::UInt64 => of!(UInt64Type, |n| n as u64),
            DataType::Float32 => of!(Float32Type, |n| float(n) as f32),
            DataType::Float64 => of!(Float64Type, float),
            DataType::Date32 => of!(Date32Type, |n| (n % 100_000) as i32),
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                of!(TimestampMicrosecondType, |n| n % (1 << 53))
            }
            DataType::Timestamp(..) => of!(TimestampNanosecondType, |n| n / 2),
            DataType::Decimal128(precision, _) => {
                of!(Decimal128Type, |n| i128::from(n) * i128::from(n).abs()
                    % 10_i128.pow((*precision).into()))
            }
            DataType::Decimal256(..) => {
                of!(Decimal256Type, |n| i256::from_i128(i128::from(n) << 60))
            }
            DataType::FixedSizeBinary(_) => {
                let bytes: Vec<_> =
                    numbers.flat_map(|n| [n as u8, (n >> 8) as u8, (n >> 16) as u8]).collect();
                Arc::new(FixedSizeBinaryArray::new(3, bytes.into(), None))
            }
            DataType::Binary => Arc::new(BinaryArray::from_iter_values(
                numbers.map(|n| n.to_le_bytes().repeat(n as usize % 11)).collect::<Vec<_>>(),
            )),
            _ => {
                let strings = StringArray::from_iter_values(numbers.map(text).collect::<Vec<_>>());
                arrow_cast::cast(&strings, data_type).unwrap()
            }
        }
    }
}
