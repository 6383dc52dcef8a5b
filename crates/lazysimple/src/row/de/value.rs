//! One value of a record, which takes its text from its container when it learns its type.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::{self, Deserializer, Visitor};

use super::access::{Entries, Fields, Items, Pieces, Union};
use super::{Key, Late, Record};
use crate::decode::{lone_double, lone_integer};
use crate::error::{Error, ErrorKind, Result};
use crate::flaw::Flaw;
use crate::options::{Dialect, Options};
use crate::plan::flat_struct_in_container;
use crate::row::{COMPLEX_KEY, cannot_carry};
use crate::value::{Parsed, TextType, binary, boolean, float, integer, text, union_tag};

/// What it means if the value turns out to be NULL.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Required,
    /// It was announced as `Some`.
    Optional,
    Key,
}

/// Two pointers and no more, so that it is passed in registers. The rest is kept in `source`.
pub(super) struct Value<'de, 'a, 'r> {
    pub record: &'r mut Record<'de, 'a>,
    pub source: &'r mut Pieces,
}

impl<'de, 'a, 'r> Value<'de, 'a, 'r> {
    #[inline(always)]
    pub fn new(
        record: &'r mut Record<'de, 'a>,
        source: &'r mut Pieces,
        level: usize,
        role: Role,
    ) -> Self {
        (source.level, source.role) = (level, role);
        Self { record, source }
    }

    /// The value's text, unless it is NULL.
    #[inline(always)]
    fn take(&mut self) -> Result<Option<Range<usize>>> {
        match self.source.next(self.record) {
            Some(piece) if !self.record.is_null(&piece) => Ok(Some(piece)),
            Some(marker) => self.found_null(marker, None).map(|()| None),
            None => self.found_null(self.source.end(), None).map(|()| None),
        }
    }

    /// If this succeeds, the record will be read again, and any value will do for now.
    #[cold]
    fn found_null(
        &mut self,
        piece: Range<usize>,
        cause: Option<(Flaw, &'static str)>,
    ) -> Result<()> {
        if let Some((flaw, type_name)) = cause {
            self.record.report(flaw, piece.clone(), type_name)?;
        }
        let at = (piece.start, self.source.level.max(1), self.record.spliced);
        if self.source.role == Role::Required || self.record.known(at).is_some() {
            return self.record.report(Flaw::Null, piece, "");
        }
        self.record.late.push(Late { at, cause, is_repeated_key: false });
        Ok(())
    }

    #[inline(always)]
    fn scalar<T: Copy + Default>(
        &mut self,
        type_name: &'static str,
        shortcut: impl FnOnce(&[u8], &Range<usize>) -> Option<T>,
        parse: impl FnOnce(&[u8], &Options) -> Parsed<T>,
        key: impl FnOnce(T) -> Option<i128>,
    ) -> Result<T> {
        let Some(piece) = self.take()? else { return Ok(T::default()) };
        let Parsed { value, flaw } = match shortcut(self.record.bytes, &piece) {
            Some(value) => Parsed::clean(value),
            None => parse(&self.record.bytes[piece.clone()], self.record.options),
        };
        let Some(value) = value else {
            return self
                .found_null(piece, flaw.map(|flaw| (flaw, type_name)))
                .map(|()| T::default());
        };
        if let Some(flaw) = flaw {
            self.record.report(flaw, piece, type_name)?;
        }
        if self.source.role == Role::Key {
            self.record.key = key(value).map(Key::Number);
        }
        Ok(value)
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Cow<'de, str>> {
        let Some(piece) = self.take()? else { return Ok(Cow::Borrowed("")) };
        let (bytes, escape) = (&self.record.bytes[piece.clone()], self.record.options.escape);
        let has_escape = escape.is_some_and(|escape| memchr::memchr(escape, bytes).is_some());
        let value = match self.record.text.and_then(|text| text.get(piece.clone())) {
            Some(plain) if !has_escape => Cow::Borrowed(plain),
            _ => self.unusual_string(piece, has_escape)?,
        };
        if self.source.role == Role::Key {
            self.record.key = Some(Key::Bytes(match &value {
                Cow::Borrowed(plain) => Cow::Borrowed(plain.as_bytes()),
                Cow::Owned(owned) => Cow::Owned(owned.clone().into_bytes()),
            }));
        }
        Ok(value)
    }

    fn unusual_string(&mut self, piece: Range<usize>, has_escape: bool) -> Result<Cow<'de, str>> {
        let bytes = &self.record.bytes[piece.clone()];
        if let Some(plain) = str::from_utf8(bytes).ok().filter(|_| !has_escape) {
            return Ok(Cow::Borrowed(plain));
        }
        let (mut value, mut flaw) = (Vec::new(), None);
        text::parse(bytes, TextType::String, self.record.options.escape, &mut value, |found| {
            flaw = Some(found)
        });
        flaw.map_or(Ok(()), |flaw| self.record.report(flaw, piece, "STRING"))?;
        Ok(Cow::Owned(String::from_utf8(value).expect("the parser gives valid UTF-8")))
    }

    /// The text of a container, which is empty while it stands in for NULL, and its level.
    #[inline]
    fn container(&mut self) -> Result<(Range<usize>, usize)> {
        if self.source.role == Role::Key {
            return Err(cannot_carry(COMPLEX_KEY));
        }
        Ok((self.take()?.unwrap_or_default(), self.source.level.max(1)))
    }

    #[inline]
    fn structure<V: Visitor<'de>>(
        mut self,
        count: usize,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let is_row = self.source.level == 0;
        if count == 0 {
            return Err(cannot_carry("a struct with no fields"));
        }
        if is_row || (self.record.options.dialect == Dialect::Flat && self.source.role != Role::Key)
        {
            if self.source.level > 1 && count > 1 {
                return Err(flat_struct_in_container());
            }
            if is_row {
                (self.record.names, self.record.columns) = (names, count);
            } else {
                self.record.columns += count - 1;
                self.source.is_spliced |= count > 1;
            }
            let (level, is_last) = (self.source.level.max(1), self.source.takes_rest);
            self.record.spliced += 1;
            let value = visitor.visit_seq(Fields {
                record: self.record,
                source: self.source,
                level,
                names,
                index: 0,
                count,
                is_row,
                is_last,
            });
            self.record.spliced -= 1;
            return value;
        }
        let (piece, level) = self.container()?;
        let mut source = Pieces::split(piece, level, self.record)?;
        let is_last = self.record.options.takes_rest;
        let value = visitor.visit_seq(Fields {
            record: self.record,
            source: &mut source,
            level: level + 1,
            names,
            index: 0,
            count,
            is_row,
            is_last,
        })?;
        source.finish(self.record).map(|_| value)
    }
}

/// Says why a value that had to be decoded could not be lent.
fn cannot_borrow(error: Error, cure: &str) -> Error {
    if error.kind() == ErrorKind::Custom && error.message().contains("borrowed") {
        error.with_notes([cure])
    } else {
        error
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $name:literal),*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.scalar($name, lone_integer, |text, options| integer::parse(text, options.is_hive()), |value| i128::try_from(value).ok())?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Value<'de, '_, '_> {
    type Error = Error;

    integers!(deserialize_i8 visit_i8 "TINYINT", deserialize_i16 visit_i16 "SMALLINT", deserialize_i32 visit_i32 "INT");
    integers!(deserialize_i64 visit_i64 "BIGINT", deserialize_i128 visit_i128 "i128", deserialize_u128 visit_u128 "u128");
    integers!(deserialize_u8 visit_u8 "u8", deserialize_u16 visit_u16 "u16", deserialize_u32 visit_u32 "u32", deserialize_u64 visit_u64 "u64");

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(cannot_carry(
            "a type that asks the text what it is, such as an untagged enum or a flattened struct",
        ))
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value> {
        let parse = |text: &[u8], options: &Options| {
            boolean::parse(text, options.extended_booleans, options.is_hive())
        };
        visitor.visit_bool(self.scalar(
            "BOOLEAN",
            |_, _| None,
            parse,
            |value| Some(value.into()),
        )?)
    }

    #[inline]
    fn deserialize_f32<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value> {
        visitor.visit_f32(self.scalar(
            "FLOAT",
            |_, _| None,
            |text, options| float::parse(text, options.is_hive()),
            float::key,
        )?)
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value> {
        visitor.visit_f64(self.scalar(
            "DOUBLE",
            lone_double,
            |text, options| float::parse(text, options.is_hive()),
            float::key,
        )?)
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value> {
        match self.string()? {
            Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
            Cow::Owned(text) => visitor.visit_string(text).map_err(|error| {
                cannot_borrow(error, "a string with escapes needs a `String` or a `Cow`")
            }),
        }
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value> {
        let piece = self.take()?.unwrap_or_default();
        let mut value = Cow::Borrowed(&self.record.bytes[piece.clone()]);
        if self.record.options.reads_base64() {
            let mut decoded = Vec::new();
            binary::parse_base64(&value, &mut decoded)
                .map_or(Ok(()), |flaw| self.record.report(flaw, piece, "BINARY"))?;
            value = Cow::Owned(decoded);
        }
        if self.source.role == Role::Key {
            self.record.key = Some(Key::Bytes(value.clone()));
        }
        match value {
            Cow::Borrowed(bytes) => visitor.visit_borrowed_bytes(bytes),
            Cow::Owned(bytes) => visitor.visit_byte_buf(bytes).map_err(|error| cannot_borrow(error, "base64 needs an owned type; raw BINARY, `Options::with_base64(false)`, can be borrowed")),
        }
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_bytes(visitor)
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let level = self.source.level.max(1);
        let Some(start) = self.source.start() else {
            self.source.next(self.record);
            return visitor.visit_none();
        };
        // In the flat dialect, a marker may be only the first field of a struct.
        if self.record.options.dialect == Dialect::Hive && self.source.skip_null(self.record) {
            return visitor.visit_none();
        }
        if let Some(late) = self
            .record
            .known((start, level, self.record.spliced))
            .filter(|_| self.source.role != Role::Key)
        {
            let piece = self.source.next(self.record).unwrap_or_default();
            late.cause
                .map_or(Ok(()), |(flaw, type_name)| self.record.report(flaw, piece, type_name))?;
            return visitor.visit_none();
        }
        let role = if self.source.role == Role::Key { Role::Key } else { Role::Optional };
        visitor.visit_some(Value::new(self.record, self.source, level, role))
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let Some(piece) = self
            .source
            .next(self.record)
            .filter(|piece| !piece.is_empty() && !self.record.is_null(piece))
        {
            self.record.report(Flaw::Surplus, piece, "")?;
        }
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.source.next(self.record);
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value> {
        let (piece, level) = self.container()?;
        let mut source = Pieces::items(piece, level, self.record)?;
        let value = visitor.visit_seq(Items {
            record: self.record,
            source: &mut source,
            level: level + 1,
        })?;
        source.finish(self.record).map(|_| value)
    }

    fn deserialize_map<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value> {
        let (piece, level) = self.container()?;
        let mut source = Pieces::items(piece, level, self.record)?;
        let value = visitor.visit_map(Entries::new(self.record, &mut source, level)?)?;
        source.finish(self.record).map(|_| value)
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, count: usize, visitor: V) -> Result<V::Value> {
        self.structure(count, &[], visitor)
    }

    #[inline]
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        count: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.structure(count, &[], visitor)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.structure(names.len(), names, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        mut self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let (noted, (piece, level)) = (self.record.late.len(), self.container()?);
        let mut source = Pieces::split(piece.clone(), level, self.record)?;
        let tag = source.next(self.record).unwrap_or_default();
        let parsed = union_tag(
            source.start().map(|_| &self.record.bytes[tag]),
            variants.len(),
            self.record.options.is_hive(),
        );
        let Some(tag) = parsed.value else {
            if self.record.late.len() == noted {
                self.found_null(piece, Some((Flaw::MalformedUnion, "")))?;
            }
            // No variant can stand in, so this pass ends here.
            return Err(de::Error::custom("the union is NULL"));
        };
        parsed.flaw.map_or(Ok(()), |flaw| self.record.report(flaw, piece, ""))?;
        source.takes_rest = true;
        visitor.visit_enum(Union {
            tag: tag as u32,
            name: variants[tag as usize],
            value: Value::new(self.record, &mut source, level + 1, Role::Required),
        })
    }
}
