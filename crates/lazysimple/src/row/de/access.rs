//! Cuts a container's text into pieces, and hands them to serde as fields, items, entries or a
//! variant.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use serde::de::value::U32Deserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};

use super::value::{Role, Value};
use super::{Key, Late, Record};
use crate::error::{Error, Result};
use crate::flaw::Flaw;
use crate::row::Step;

/// What is left of a container's text.
#[derive(Clone, Copy)]
pub(super) struct Pieces {
    /// Past `end` once the last piece is taken.
    next: usize,
    end: usize,
    separator: u8,
    escape: Option<u8>,
    taken: usize,
    /// A bit for each separator not yet passed among the 64 bytes before `scanned`.
    marks: u64,
    scanned: usize,
    /// The level at which the next piece is split, if it is a container. The row's is 0.
    pub level: usize,
    pub role: Role,
    /// The next piece is all the rest.
    pub takes_rest: bool,
    /// A struct of several fields is spliced in, so a missing field may be a NULL struct.
    pub is_spliced: bool,
}

impl Pieces {
    #[inline]
    fn new(text: Range<usize>, separator: u8, escape: Option<u8>) -> Self {
        Self {
            next: text.start,
            end: text.end,
            separator,
            escape,
            taken: 0,
            marks: 0,
            level: 0,
            role: Role::Required,
            scanned: text.start,
            takes_rest: false,
            is_spliced: false,
        }
    }

    #[inline]
    pub fn row(record: &Record) -> Self {
        let options = record.options;
        Self {
            takes_rest: options.takes_rest,
            ..Self::new(0..record.bytes.len(), options.delimiters[0], options.escape_at(0))
        }
    }

    /// Empty text is one empty piece.
    #[inline]
    pub fn split(text: Range<usize>, level: usize, record: &Record) -> Result<Self> {
        Ok(Self::new(
            text,
            record.options.needed_separator(level)?,
            record.options.escape_at(level),
        ))
    }

    /// Empty text is no pieces.
    #[inline]
    pub fn items(text: Range<usize>, level: usize, record: &Record) -> Result<Self> {
        Ok(Self {
            next: text.start + usize::from(text.is_empty()),
            ..Self::split(text, level, record)?
        })
    }

    /// Where the next piece starts, if there is one.
    #[inline(always)]
    pub fn start(&self) -> Option<usize> {
        (self.next <= self.end).then_some(self.next)
    }

    pub fn end(&self) -> Range<usize> {
        self.end..self.end
    }

    #[inline(always)]
    pub fn next(&mut self, record: &Record) -> Option<Range<usize>> {
        let start = self.start()?;
        let end = match self.escape {
            _ if self.takes_rest => self.end,
            None => self.next_separator(record.bytes),
            Some(escape) => find_unescaped(self.separator, escape, &record.bytes[start..self.end])
                .map_or(self.end, |length| start + length),
        };
        (self.next, self.taken) = (end + 1, self.taken + 1);
        Some(start..end)
    }

    #[inline(always)]
    fn next_separator(&mut self, bytes: &[u8]) -> usize {
        while self.marks == 0 {
            if self.scanned >= self.end {
                return self.end;
            }
            self.marks = marks(bytes, self.scanned, self.separator);
            self.scanned += 64;
        }
        let position = self.scanned - 64 + self.marks.trailing_zeros() as usize;
        self.marks &= self.marks - 1;
        position.min(self.end)
    }

    /// Takes the next piece if it is the NULL marker.
    #[inline(always)]
    pub fn skip_null(&mut self, record: &Record) -> bool {
        let marker = &record.options.null;
        if marker.first().is_some_and(|first| record.bytes.get(self.next) != Some(first))
            && record.options.other_nulls.is_empty()
        {
            return false;
        }
        let mut ahead = *self;
        let is_null = ahead.next(record).is_some_and(|piece| record.is_null(&piece));
        if is_null {
            (self.next, self.taken, self.marks, self.scanned) =
                (ahead.next, ahead.taken, ahead.marks, ahead.scanned);
        }
        is_null
    }

    /// Reports pieces with content that nothing took, and gives how many pieces there were in all.
    #[inline]
    pub fn finish(&mut self, record: &mut Record) -> Result<usize> {
        if let Some(start) = self.start() {
            if record.bytes[start..self.end].iter().any(|&byte| byte != self.separator) {
                record.report(Flaw::Surplus, start..self.end, "")?;
            }
            while self.next(record).is_some() {}
        }
        Ok(self.taken)
    }

    #[inline]
    pub fn finish_row(&mut self, record: &mut Record) -> Result<()> {
        record.fields = self.finish(record)?;
        Ok(())
    }
}

/// A bit for each `byte` among the 64 from `start`.
#[inline(never)]
fn marks(bytes: &[u8], start: usize, byte: u8) -> u64 {
    // Choosing an instruction set would cost more than it saves on so little.
    let of = |chunk: &[u8; 64]| dispatch!(Level::baseline(), simd => u8x64::from_slice(simd, chunk).simd_eq(byte).to_bitmask());
    if let Some(chunk) = bytes[start..].first_chunk() {
        of(chunk)
    } else if let Some(chunk) = bytes.last_chunk() {
        of(chunk) >> (start + 64 - bytes.len())
    } else {
        let mut padded = [!byte; 64];
        padded[..bytes.len() - start].copy_from_slice(&bytes[start..]);
        of(&padded)
    }
}

fn find_unescaped(separator: u8, escape: u8, text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr::memchr2(separator, escape, text.get(at..)?)?;
        if text[at] == separator {
            return Some(at);
        }
        at += 2;
    }
}

impl<'de> Value<'de, '_, '_> {
    /// Reads a container's child, and adds `step` to the paths of whatever it reports.
    #[inline(always)]
    fn child<T>(
        self,
        step: impl FnOnce() -> Step,
        is_column: bool,
        read: impl FnOnce(Value<'de, '_, '_>) -> Result<T>,
    ) -> Result<T> {
        let (earlier, start) = (self.record.allowed.len(), self.source.next.min(self.source.end));
        let mut result = read(Value { record: &mut *self.record, source: &mut *self.source });
        if result.is_err() || self.record.allowed.len() > earlier {
            result = result.map_err(|error| {
                if error.offset().is_none() { error.at_offset(start as u64) } else { error }
            });
            step().add_to(is_column, &mut self.record.allowed[earlier..], &mut result);
        }
        result
    }
}

pub(super) struct Fields<'de, 'a, 'r> {
    pub record: &'r mut Record<'de, 'a>,
    pub source: &'r mut Pieces,
    /// Of the fields.
    pub level: usize,
    pub names: &'static [&'static str],
    pub index: usize,
    pub count: usize,
    pub is_row: bool,
    /// The last field takes the rest.
    pub is_last: bool,
}

impl<'de> de::SeqAccess<'de> for Fields<'de, '_, '_> {
    type Error = Error;

    /// serde's own would be a call for each field.
    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>> {
        self.next_element_seed(std::marker::PhantomData)
    }

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let (index, names) = (self.index, self.names);
        if index == self.count {
            return Ok(None);
        }
        if self.source.is_spliced && self.source.start().is_none() {
            self.record.report(Flaw::ShortFlatRow, 0..self.source.end, "")?;
        }
        self.index += 1;
        self.source.takes_rest = self.is_last && self.index == self.count;
        let step = || names.get(index).map_or(Step::Numbered(index), |name| Step::Named(name));
        let value = Value::new(self.record, self.source, self.level, Role::Required);
        value.child(step, self.is_row, |value| seed.deserialize(value)).map(Some)
    }
}

pub(super) struct Items<'de, 'a, 'r> {
    pub record: &'r mut Record<'de, 'a>,
    pub source: &'r mut Pieces,
    /// Of the items.
    pub level: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'de, '_, '_> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.source.start().is_none() {
            return Ok(None);
        }
        let value = Value::new(self.record, self.source, self.level, Role::Required);
        value.child(|| Step::Item, false, |value| seed.deserialize(value)).map(Some)
    }
}

pub(super) struct Entries<'de, 'a, 'r> {
    record: &'r mut Record<'de, 'a>,
    source: &'r mut Pieces,
    /// Of the entries.
    level: usize,
    entry: Pieces,
    seen: foldhash::HashSet<Key<'de>>,
}

impl<'de, 'a, 'r> Entries<'de, 'a, 'r> {
    pub fn new(
        record: &'r mut Record<'de, 'a>,
        source: &'r mut Pieces,
        level: usize,
    ) -> Result<Self> {
        Ok(Self {
            entry: Pieces::split(0..0, level + 1, record)?,
            record,
            source,
            level,
            seen: Default::default(),
        })
    }

    fn value(&mut self, role: Role) -> Value<'de, 'a, '_> {
        Value::new(self.record, &mut self.entry, self.level + 2, role)
    }
}

impl<'de> de::MapAccess<'de> for Entries<'de, '_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let at = loop {
            let Some(text) = self.source.next(self.record) else { return Ok(None) };
            self.entry = Pieces::new(text.clone(), self.entry.separator, self.entry.escape);
            let mut ahead = self.entry;
            let key = ahead.next(self.record).unwrap_or_default();
            if ahead.start().is_none() {
                self.record.report(Flaw::NoKeySeparator, text, "")?;
            }
            let at = (key.start, self.level + 2, self.record.spliced);
            match self.record.known(at) {
                Some(Late { is_repeated_key: true, .. }) => {
                    self.record.report(Flaw::RepeatedKey, key, "")?
                }
                Some(Late { cause: Some((flaw, type_name)), .. }) => {
                    self.value(Role::Key).child(
                        || Step::Named("key"),
                        false,
                        |value| value.record.report(flaw, key.clone(), type_name),
                    )?;
                    self.record.report(Flaw::NullKey, key, "")?;
                }
                None if !self.record.is_null(&key) => break at,
                _ => self.record.report(Flaw::NullKey, key, "")?,
            }
        };
        self.record.key = None;
        let key = self.value(Role::Key).child(
            || Step::Named("key"),
            false,
            |value| seed.deserialize(value),
        )?;
        if self.record.key.take().is_some_and(|key| !self.seen.insert(key)) {
            self.record.late.push(Late { at, cause: None, is_repeated_key: true });
        }
        Ok(Some(key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.entry.takes_rest = true;
        self.value(Role::Required).child(
            || Step::Named("value"),
            false,
            |value| seed.deserialize(value),
        )
    }
}

pub(super) struct Union<'de, 'a, 'r> {
    pub tag: u32,
    pub name: &'static str,
    pub value: Value<'de, 'a, 'r>,
}

impl<'de> de::EnumAccess<'de> for Union<'de, '_, '_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((seed.deserialize(U32Deserializer::<Error>::new(self.tag))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Union<'de, '_, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        self.value.child(|| Step::Named(self.name), false, |value| <()>::deserialize(value))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        self.value.child(|| Step::Named(self.name), false, |value| seed.deserialize(value))
    }

    fn tuple_variant<V: Visitor<'de>>(self, count: usize, visitor: V) -> Result<V::Value> {
        self.value.child(
            || Step::Named(self.name),
            false,
            |value| value.deserialize_tuple(count, visitor),
        )
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.value.child(
            || Step::Named(self.name),
            false,
            |value| value.deserialize_struct("", names, visitor),
        )
    }
}
