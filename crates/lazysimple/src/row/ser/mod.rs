//! Serialises one record.

mod container;

use std::ops::Range;

use serde::Serialize;
use serde::ser::Serializer;

use super::{Step, cannot_carry};
use crate::error::{Error, Result};
use crate::flaw::Flaw;
use crate::keys::KeyTable;
use crate::output::{Buffer, Place, Rules, Suspects};
use crate::value::digits::Slot;
use crate::value::{TextType, boolean, float, integer};
use container::{Container, Kind, Open, Variant};

/// Where the next value goes.
#[derive(Clone, Copy, Default)]
struct Position {
    /// The level at which it is split, if it is a container. The row's is 0.
    level: usize,
    place: Place,
    is_key: bool,
}

pub(super) struct RecordWriter {
    pub rules: Rules,
    pub out: Buffer,
    /// The losses of the record so far.
    pub allowed: Vec<Error>,
    /// Collects the row's field names, when asked to.
    pub names: Option<Vec<&'static str>>,
    /// How many fields the last row had.
    pub fields: usize,
    suspects: Suspects,
    marker_is_safe: bool,
    at: Position,
    /// Where the last NULL was written.
    last_null: usize,
    /// The keys of the maps being written, each with whether it is a DOUBLE, if it is a float.
    keys: Vec<(Range<usize>, Option<bool>)>,
    last_float: Option<bool>,
    key_table: KeyTable,
}

impl RecordWriter {
    pub fn new(rules: Rules) -> Self {
        let suspects = rules.suspects(None);
        let (out, allowed, at, keys, key_table) = Default::default();
        let marker_is_safe = !suspects.any(&rules.options.null);
        Self {
            rules,
            out,
            allowed,
            names: None,
            fields: 0,
            suspects,
            marker_is_safe,
            at,
            last_null: usize::MAX,
            keys,
            last_float: None,
            key_table,
        }
    }

    /// Appends a record. After an error, some of it may have been appended.
    #[inline]
    pub fn write<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        // Anything but a struct is the row's one column.
        let place = if self.rules.options.takes_rest {
            Place::default()
        } else {
            Place::default().before(self.rules.options.delimiters[0])
        };
        (self.at, self.fields, self.last_null) =
            (Position { level: 0, place, is_key: false }, 1, usize::MAX);
        self.keys.clear();
        self.allowed.clear();
        value.serialize(self)
    }

    /// Brings the record from `start` on into the file's charset, with the file's delimiter.
    #[inline]
    pub fn recode(&mut self, start: usize) -> Result<()> {
        let (options, row) = (&self.rules.options, &self.out.text()[start..]);
        if !options.recoding.changes(row) {
            return Ok(());
        }
        let mut recoded = Vec::new();
        if let Some(flaw) = options.recoding.write(row, &options.terminator, &mut recoded) {
            self.report(flaw, start..self.out.len())?;
        }
        self.out.set_len(start);
        self.out.extend(&recoded);
        Ok(())
    }

    #[cold]
    pub fn report(&mut self, flaw: Flaw, text: Range<usize>) -> Result<()> {
        let error = flaw.error(&self.out.text()[text], "value");
        self.keep(error)
    }

    /// Counts a loss if the policy allows it, and otherwise fails.
    pub fn keep(&mut self, error: Error) -> Result<()> {
        if self.rules.options.policy.allowed(error.kind()).is_none() {
            return Err(error);
        }
        self.allowed.push(error);
        Ok(())
    }

    /// Reports what `test` finds in the text from `start` on.
    #[inline]
    fn check(
        &mut self,
        start: usize,
        test: impl FnOnce(&Rules, &[u8], Place) -> Option<Flaw>,
    ) -> Result<()> {
        test(&self.rules, &self.out.text()[start..], self.at.place)
            .map_or(Ok(()), |flaw| self.report(flaw, start..self.out.len()))
    }

    #[inline(always)]
    fn scalar(&mut self, printer: impl FnOnce(&mut Slot) -> usize) -> Result<()> {
        let start = self.out.len();
        self.out.print(printer);
        if self.rules.scalars_are_safe { Ok(()) } else { self.check(start, Rules::flaw) }
    }

    #[inline(always)]
    fn null(&mut self) -> Result<()> {
        self.last_null = self.out.len();
        match self.rules.options.null[..] {
            [first, second] => self.out.extend(&[first, second]),
            ref marker => self.out.extend(marker),
        }
        if self.marker_is_safe { Ok(()) } else { self.check(self.last_null, Rules::breakage) }
    }

    fn unusual_string(&mut self, value: &str) -> Result<()> {
        let mut flaw = None;
        self.rules.write_string(value, TextType::String, self.at.place, &mut self.out, |found| {
            flaw = Some(found)
        });
        flaw.map_or(Ok(()), |flaw| self.keep(flaw.error(value.as_bytes(), "STRING")))
    }

    /// Writes a container's child, and adds `step` to the paths of whatever it reports.
    #[inline(always)]
    fn child<T: Serialize + ?Sized>(
        &mut self,
        value: &T,
        step: Step,
        is_column: bool,
    ) -> Result<()> {
        let earlier = self.allowed.len();
        let mut result = value.serialize(&mut *self);
        if result.is_err() || self.allowed.len() > earlier {
            step.add_to(is_column, &mut self.allowed[earlier..], &mut result);
        }
        result
    }
}

macro_rules! integers {
    ($($method:ident $type:ty),*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result<()> {
            self.scalar(|slot| integer::print(value.into(), slot))
        }
    )*};
}

impl<'a> Serializer for &'a mut RecordWriter {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Container<'a>;
    type SerializeTuple = Container<'a>;
    type SerializeTupleStruct = Container<'a>;
    type SerializeTupleVariant = Variant<'a>;
    type SerializeMap = Container<'a>;
    type SerializeStruct = Container<'a>;
    type SerializeStructVariant = Variant<'a>;

    integers!(serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128);
    integers!(serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64);

    fn serialize_u128(self, value: u128) -> Result<()> {
        self.serialize_i128(
            value.try_into().map_err(|_| cannot_carry("an integer of more than 127 bits"))?,
        )
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Result<()> {
        self.scalar(|slot| boolean::print(value, slot))
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Result<()> {
        let dialect = self.rules.options.dialect;
        self.last_float = Some(false);
        self.scalar(|slot| float::print(value, dialect, slot))
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Result<()> {
        let dialect = self.rules.options.dialect;
        self.last_float = Some(true);
        self.scalar(|slot| float::print(value, dialect, slot))
    }

    fn serialize_char(self, value: char) -> Result<()> {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline(always)]
    fn serialize_str(self, value: &str) -> Result<()> {
        let (start, text) = (self.out.len(), value.as_bytes());
        if !self.suspects.copy(text, &mut self.out) && !self.rules.is_null(text) {
            return Ok(());
        }
        self.out.set_len(start);
        self.unusual_string(value)
    }

    fn serialize_bytes(self, value: &[u8]) -> Result<()> {
        let start = self.out.len();
        self.rules
            .write_binary(value, self.at.place, &mut self.out)
            .map_or(Ok(()), |flaw| self.report(flaw, start..self.out.len()))
    }

    #[inline(always)]
    fn serialize_none(self) -> Result<()> {
        self.null()
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<()> {
        let start = self.out.len();
        self.last_null = usize::MAX;
        // A row is never NULL, so an optional struct at the top is a column.
        self.at.level = self.at.level.max(1);
        value.serialize(&mut *self)?;
        // `Some(None)` has the text of `None`.
        if self.last_null == start {
            self.check(start, |rules, text, _| rules.is_null(text).then_some(Flaw::LooksNull))
        } else {
            Ok(())
        }
    }

    fn serialize_unit(self) -> Result<()> {
        self.null()
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<()> {
        self.null()
    }

    fn serialize_unit_variant(
        self,
        name: &'static str,
        tag: u32,
        variant: &'static str,
    ) -> Result<()> {
        self.serialize_newtype_variant(name, tag, variant, &())
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<()> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        tag: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<()> {
        let union = Open::union(self, tag)?;
        self.child(value, Step::Named(variant), false)?;
        union.close(self)
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Container<'a>> {
        Ok(Container { open: Open::new(self, Kind::List)?, writer: self })
    }

    #[inline]
    fn serialize_tuple(self, fields: usize) -> Result<Container<'a>> {
        Ok(Container { open: Open::structure(self, fields)?, writer: self })
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &'static str, fields: usize) -> Result<Container<'a>> {
        self.serialize_tuple(fields)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        tag: u32,
        _: &'static str,
        fields: usize,
    ) -> Result<Variant<'a>> {
        Ok(Variant { union: Open::union(self, tag)?, fields: self.serialize_tuple(fields)? })
    }

    #[inline]
    fn serialize_map(self, entries: Option<usize>) -> Result<Container<'a>> {
        if entries.is_none() && self.at.level == 0 {
            return Err(cannot_carry("a row with `#[serde(flatten)]`, since fields have no names"));
        }
        Ok(Container { open: Open::new(self, Kind::Map)?, writer: self })
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, fields: usize) -> Result<Container<'a>> {
        self.serialize_tuple(fields)
    }

    fn serialize_struct_variant(
        self,
        name: &'static str,
        tag: u32,
        variant: &'static str,
        fields: usize,
    ) -> Result<Variant<'a>> {
        self.serialize_tuple_variant(name, tag, variant, fields)
    }
}
