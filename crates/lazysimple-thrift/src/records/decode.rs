//! Appends the values of records to Arrow's buffers, as they come.

use std::io::Write;
use std::sync::Arc;

use arrow_array::*;
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::{ArrowError, DataType};
use thrift::protocol::{TBinaryInputProtocol, TType};

use super::input::{Input, Wire};
use super::{Fault, Faulty};
use crate::types::{Struct, Type};

pub(super) struct Column {
    kind: Type,
    wire: TType,
    nulls: NullBufferBuilder,
    /// Those of the integer types and `bool`, and a union's tags.
    integers: Vec<i64>,
    doubles: Vec<f64>,
    bytes: Vec<u8>,
    /// Into `bytes`, or into the children of a list or map.
    offsets: Vec<i32>,
    children: Vec<Column>,
    /// How many values a NULL here appends.
    weight: usize,
}

impl Column {
    pub fn new(kind: &Type) -> Self {
        let children = match kind {
            Type::List(item) | Type::Set(item) => vec![Self::new(item)],
            Type::Map(key, value) => vec![Self::new(key), Self::new(value)],
            Type::Struct(own) => own.fields.iter().map(|field| Self::new(&field.kind)).collect(),
            _ => Vec::new(),
        };
        let members = children.iter().filter(|_| matches!(kind, Type::Struct(_)));
        let weight = 1 + members.map(|member: &Self| member.weight).sum::<usize>();
        let (integers, doubles, bytes) = Default::default();
        let (wire, nulls) = (kind.wire(), NullBufferBuilder::new(0));
        Self {
            kind: kind.clone(),
            wire,
            nulls,
            integers,
            doubles,
            bytes,
            offsets: vec![0],
            children,
            weight,
        }
    }

    /// Appends a value whose type on the wire is `found`.
    #[inline(always)]
    pub fn append<W: Wire>(&mut self, found: TType, wire: &mut W, input: &Input) -> Faulty<()> {
        if found != self.wire && !self.kind.widens(found) {
            return Err(Fault::new(format!(
                "the data has the type {found}, but the schema has {}",
                self.kind
            )));
        }
        let integer = |wire: &mut W| match found {
            TType::I64 => wire.read_i64(),
            TType::I32 => wire.read_i32().map(i64::from),
            TType::I16 => wire.read_i16().map(i64::from),
            _ => wire.read_i8().map(i64::from),
        };
        match &self.kind {
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => self.integers.push(integer(wire)?),
            Type::Bool => self.integers.push(wire.read_bool()?.into()),
            Type::Double if found == TType::Double => self.doubles.push(wire.read_double()?),
            Type::Double => self.doubles.push(integer(wire)? as f64),
            Type::String | Type::Binary => {
                let start = self.bytes.len();
                input.copy(wire.read_length()?, &mut self.bytes)?;
                let text = &self.bytes[start..];
                if matches!(self.kind, Type::String)
                    && !text.is_ascii()
                    && str::from_utf8(text).is_err()
                {
                    return Err(Fault::new("the string is not UTF-8; declare the field as binary"));
                }
                self.end_at(self.bytes.len())?;
            }
            _ => self.append_other(wire, input)?,
        }
        self.nulls.append_non_null();
        Ok(())
    }

    fn append_other<W: Wire>(&mut self, wire: &mut W, input: &Input) -> Faulty<()> {
        match &self.kind {
            Type::Struct(own) => {
                let tag = append_fields(own, &mut self.children, self.nulls.len(), wire, input)?;
                self.integers.extend(own.is_union.then_some(tag as i64));
                return Ok(());
            }
            // A set's header has the same bytes as a list's.
            Type::List(_) | Type::Set(_) => {
                let (header, item) = (wire.read_list_begin()?, &mut self.children[0]);
                for _ in 0..header.size {
                    item.append(header.element_type, wire, input)
                        .map_err(|fault| fault.within(["[]", ""]))?;
                }
            }
            Type::Map(..) => {
                let header = wire.read_map_begin()?;
                let found = [(header.key_type, "key"), (header.value_type, "value")];
                for _ in 0..header.size {
                    for (child, (found, name)) in self.children.iter_mut().zip(found) {
                        child
                            .append(found.unwrap_or(TType::Stop), wire, input)
                            .map_err(|fault| fault.within([".", name]))?;
                    }
                }
            }
            Type::Enum(values) => {
                let number = wire.read_i32()?;
                match values.name_of(number) {
                    Some(name) => self.bytes.extend_from_slice(name.as_bytes()),
                    None => _ = write!(self.bytes, "{number}"),
                }
            }
            _ => _ = write!(self.bytes, "{}", wire.read_uuid()?),
        }
        self.end_at(self.children.first().map_or(self.bytes.len(), |items| items.nulls.len()))
    }

    #[inline(always)]
    fn end_at(&mut self, end: usize) -> Faulty<()> {
        self.offsets.push(
            end.try_into()
                .map_err(|_| Fault::new("a few records hold over 2 GiB of this field"))?,
        );
        Ok(())
    }

    #[inline(never)]
    pub fn append_default(&mut self, bytes: &[u8]) -> Faulty<()> {
        let input = Input::with_capacity(bytes.len(), Box::new(bytes));
        self.append(self.wire, &mut TBinaryInputProtocol::new(&input, true), &input)
    }

    fn append_null(&mut self) {
        self.nulls.append_null();
        match &self.kind {
            Type::Bool | Type::I8 | Type::I16 | Type::I32 | Type::I64 => self.integers.push(0),
            Type::Double => self.doubles.push(0.0),
            Type::Struct(own) => {
                self.integers.extend(own.is_union.then_some(0));
                self.children.iter_mut().for_each(Self::append_null);
            }
            _ => self.offsets.push(self.offsets[self.offsets.len() - 1]),
        }
    }

    /// Hands over what was appended, and starts afresh. `data_type` is that of the column's kind.
    pub fn finish(&mut self, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
        fn take_with_room<T>(values: &mut Vec<T>) -> Vec<T> {
            let room = Vec::with_capacity(values.len() + values.len() / 8);
            std::mem::replace(values, room)
        }
        let (len, nulls) = (self.nulls.len(), self.nulls.finish());
        let integers = Int64Array::new(take_with_room(&mut self.integers).into(), None);
        let (offsets, bytes) = (
            OffsetBuffer::new(take_with_room(&mut self.offsets).into()),
            take_with_room(&mut self.bytes).into(),
        );
        self.offsets.push(0);
        macro_rules! narrowed {
            ($array:ty) => {
                Arc::new(<$array>::new(
                    integers.values().iter().map(|&value| value as _).collect(),
                    nulls.clone(),
                ))
            };
        }
        let mut children = |fields: &[arrow_schema::FieldRef]| {
            let pairs = self.children.iter_mut().zip(fields);
            pairs
                .map(|(child, field)| child.finish(field.data_type()))
                .collect::<Result<Vec<_>, _>>()
        };
        Ok(match data_type {
            DataType::Boolean => Arc::new(BooleanArray::new(
                integers.values().iter().map(|&value| value != 0).collect(),
                nulls,
            )),
            DataType::Int8 => narrowed!(Int8Array),
            DataType::Int16 => narrowed!(Int16Array),
            DataType::Int32 => narrowed!(Int32Array),
            DataType::Int64 => Arc::new(Int64Array::new(integers.values().clone(), nulls)),
            DataType::Float64 => {
                Arc::new(Float64Array::new(take_with_room(&mut self.doubles).into(), nulls))
            }
            DataType::Utf8 => Arc::new(StringArray::try_new(offsets, bytes, nulls)?),
            DataType::Binary => Arc::new(BinaryArray::try_new(offsets, bytes, nulls)?),
            DataType::List(item) => Arc::new(ListArray::try_new(
                item.clone(),
                offsets,
                children(std::slice::from_ref(item))?.remove(0),
                nulls,
            )?),
            DataType::Map(entry, _) if let DataType::Struct(fields) = entry.data_type() => {
                let entries = StructArray::try_new(fields.clone(), children(fields)?, None)?;
                Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, false)?)
            }
            DataType::Struct(fields) => {
                let is_union = matches!(&self.kind, Type::Struct(own) if own.is_union);
                let mut columns = children(&fields[usize::from(is_union)..])?;
                if is_union {
                    columns.insert(0, narrowed!(Int8Array));
                }
                Arc::new(StructArray::try_new_with_length(fields.clone(), columns, nulls, len)?)
            }
            _ => unreachable!("no Thrift type becomes {data_type}"),
        })
    }
}

/// Gives each child its value for `row`, and returns the position of the last one in the data.
#[inline(always)]
fn append_fields<W: Wire>(
    own: &Struct,
    children: &mut [Column],
    row: usize,
    wire: &mut W,
    input: &Input,
) -> Faulty<usize> {
    wire.read_struct_begin()?;
    let (mut next, mut known, mut unknown) = (0, 0, None);
    loop {
        let header = wire.read_field_begin()?;
        let Some(id) = header.id.filter(|_| header.field_type != TType::Stop) else { break };
        // Fields mostly come in the order of their declaration.
        let Some(index) =
            (next..children.len()).chain(0..next).find(|&index| own.fields[index].id == id)
        else {
            // This is how the binary protocol looks to the compact one.
            if id == 0 {
                return Err(Fault::new("a field has the id 0, which no struct gives out"));
            }
            wire.skip(header.field_type)?;
            unknown = Some(id);
            continue;
        };
        let appended = match children[index].nulls.len() > row {
            true => Err(Fault::new("it is set twice")),
            false => children[index].append(header.field_type, wire, input),
        };
        appended.map_err(|fault| fault.within([".", &own.fields[index].name]))?;
        (next, known) = (index + 1, known + 1);
    }
    wire.read_struct_end()?;
    if own.is_union && (known != 1 || unknown.is_some()) {
        return Err(Fault::new(match unknown {
            Some(id) => format!(
                "the union {} has a member with the id {id}, which the schema lacks",
                own.name
            ),
            None => format!("the union {} has {known} members set, and not one", own.name),
        }));
    }
    if known < children.len() {
        for (child, field) in
            children.iter_mut().zip(&own.fields).filter(|(child, _)| child.nulls.len() == row)
        {
            input.add_absent(child.weight + field.default.as_ref().map_or(0, Vec::len))?;
            match &field.default {
                _ if field.is_required => {
                    return Err(Fault::new("it is required, but absent").within([".", &field.name]));
                }
                Some(default) => child.append_default(default)?,
                None => child.append_null(),
            }
        }
    }
    Ok(next.saturating_sub(1))
}
