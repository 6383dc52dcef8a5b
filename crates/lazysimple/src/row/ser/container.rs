//! Rows, structs, sequences, maps and enum variants, while they are being written.

use serde::Serialize;
use serde::ser;

use super::{Position, RecordWriter};
use crate::error::{Error, Result};
use crate::flaw::Flaw;
use crate::keys::Repeats;
use crate::options::Dialect;
use crate::output::{Place, Rules};
use crate::plan::flat_struct_in_container;
use crate::row::{COMPLEX_KEY, Step, cannot_carry};
use crate::value::{float, integer};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Row,
    Struct,
    Spliced,
    List,
    Map,
    Union,
}

/// A container whose children are being written.
pub(super) struct Open {
    kind: Kind,
    /// What to go back to.
    outer: Position,
    /// The container's own.
    place: Place,
    level: usize,
    separator: u8,
    key_separator: u8,
    start: usize,
    count: usize,
    /// The field that takes the rest, as far as is known before fields are skipped.
    last: usize,
    last_start: usize,
    first_key: usize,
}

impl Open {
    #[inline]
    pub fn new(writer: &mut RecordWriter, kind: Kind) -> Result<Self> {
        let (outer, options) = (writer.at, &writer.rules.options);
        if outer.is_key {
            return Err(cannot_carry(COMPLEX_KEY));
        }
        let (kind, level, place) = match kind {
            Kind::Struct if outer.level == 0 => (Kind::Row, 0, Place::default()),
            Kind::Struct if options.dialect == Dialect::Flat => {
                (Kind::Spliced, outer.level - 1, outer.place)
            }
            other => (other, outer.level.max(1), outer.place),
        };
        let child_level = level + 1 + usize::from(kind == Kind::Map);
        let (separator, key_separator) =
            (options.needed_separator(level)?, options.needed_separator(child_level - 1)?);
        writer.at = Position { level: child_level, place: place.before(separator), is_key: false };
        let (start, first_key) = (writer.out.len(), writer.keys.len());
        Ok(Self {
            kind,
            outer,
            place,
            level,
            separator,
            key_separator,
            start,
            count: 0,
            last: usize::MAX,
            last_start: start,
            first_key,
        })
    }

    #[inline]
    pub fn structure(writer: &mut RecordWriter, fields: usize) -> Result<Self> {
        let last =
            if writer.rules.options.takes_rest { fields.wrapping_sub(1) } else { usize::MAX };
        Ok(Self { last, ..Self::new(writer, Kind::Struct)? })
    }

    /// Writes a union's tag. Its value takes the rest.
    pub fn union(writer: &mut RecordWriter, tag: u32) -> Result<Self> {
        if tag > i8::MAX as u32 {
            return Err(cannot_carry("an enum of more than 128 variants"));
        }
        let union = Self::new(writer, Kind::Union)?;
        writer.out.print(|slot| integer::print(tag.into(), slot));
        writer.check(union.start, Rules::breakage)?;
        writer.out.push(union.separator);
        writer.at.place = union.place;
        Ok(union)
    }

    #[inline(always)]
    fn next(&mut self, writer: &mut RecordWriter) {
        if self.count > 0 {
            writer.out.push(self.separator);
        }
        if self.count == self.last {
            (writer.at.place, self.last_start) = (self.place, writer.out.len());
        }
        self.count += 1;
    }

    #[inline]
    pub fn close(self, writer: &mut RecordWriter) -> Result<()> {
        writer.at = Position { place: self.place, ..self.outer };
        let is_empty = writer.out.len() == self.start;
        let flaw = match self.kind {
            Kind::Row | Kind::Struct | Kind::Spliced if self.count == 0 => {
                return Err(cannot_carry("a struct with no fields"));
            }
            Kind::Spliced if self.level > 0 && self.count > 1 => {
                return Err(flat_struct_in_container());
            }
            Kind::Row | Kind::Spliced => {
                writer.fields += self.count - 1;
                let breaks_row = self.count > 1 && writer.rules.ends_rows(self.separator);
                return if breaks_row {
                    writer.report(Flaw::HasLineEnd, self.start..writer.out.len())
                } else {
                    Ok(())
                };
            }
            Kind::List if is_empty && self.count > 0 && !writer.rules.is_null(b"") => {
                Some(Flaw::LooksEmpty)
            }
            Kind::Map if self.count > 0 && self.separator == self.key_separator => {
                Some(Flaw::HasSeparator)
            }
            _ => None,
        };
        writer.last_null = usize::MAX;
        writer.check(self.start, |rules, text, place| {
            flaw.or_else(|| {
                rules.container_flaw(text, &[self.separator, self.key_separator], place)
            })
        })
    }
}

pub(in crate::row) struct Container<'a> {
    pub(super) open: Open,
    pub(super) writer: &'a mut RecordWriter,
}

impl Container<'_> {
    #[inline(always)]
    fn field<T: Serialize + ?Sized>(&mut self, step: Step, value: &T) -> Result<()> {
        self.open.next(self.writer);
        self.writer.child(value, step, self.open.kind == Kind::Row)
    }

    #[inline(always)]
    fn named_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<()> {
        if let Some(names) = self.writer.names.as_mut().filter(|_| self.open.kind == Kind::Row) {
            names.push(name);
        }
        self.field(Step::Named(name), value)
    }

    /// Fields go by position, so a skipped one is NULL.
    fn skipped_field(&mut self, name: &'static str) -> Result<()> {
        if self.open.last != usize::MAX {
            if self.open.count > self.open.last {
                self.writer.at.place = self.open.place.before(self.open.separator);
                self.writer.check(self.open.last_start, Rules::breakage)?;
            }
            self.open.last += 1;
        }
        self.named_field(name, &())
    }

    #[inline]
    fn close(self) -> Result<()> {
        self.open.close(self.writer)
    }
}

impl ser::SerializeSeq for Container<'_> {
    type Ok = ();
    type Error = Error;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.field(Step::Item, value)
    }

    #[inline]
    fn end(self) -> Result<()> {
        self.close()
    }
}

impl ser::SerializeMap for Container<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        let Self { open, writer } = self;
        open.next(writer);
        let (values, start) = (writer.at, writer.out.len());
        writer.at =
            Position { place: values.place.before(open.key_separator), is_key: true, ..values };
        (writer.last_float, writer.last_null) = (None, usize::MAX);
        writer.child(key, Step::Named("key"), false)?;
        if writer.last_null == start {
            writer.report(Flaw::DroppedKey, start..writer.out.len())?;
        } else {
            writer.keys.push((start..writer.out.len(), writer.last_float));
        }
        writer.out.push(open.key_separator);
        writer.at = values;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.writer.child(value, Step::Named("value"), false)
    }

    fn end(self) -> Result<()> {
        let RecordWriter { keys, out, key_table, .. } = &mut *self.writer;
        let (own, mut found) = (&keys[self.open.first_key..], Vec::new());
        if own.len() > 1 {
            Repeats {
                table: key_table,
                offsets: &[0, own.len() as i32],
                is_null: None,
                found: &mut found,
            }
            .find(|entry| {
                let (text, is_double) = (&out.text()[own[entry].0.clone()], own[entry].1);
                is_double.map_or(Some(text), |is_double| float::key_text(text, is_double))
            });
        }
        let repeated: Vec<_> = found.into_iter().map(|entry| own[entry].0.clone()).collect();
        keys.truncate(self.open.first_key);
        repeated.into_iter().try_for_each(|key| self.writer.report(Flaw::DroppedKey, key))?;
        self.close()
    }
}

/// A variant with fields: a struct inside a union.
pub(in crate::row) struct Variant<'a> {
    pub(super) union: Open,
    pub(super) fields: Container<'a>,
}

impl<'a> Variant<'a> {
    fn close(self) -> Result<()> {
        let Container { open, writer } = self.fields;
        open.close(writer)?;
        self.union.close(writer)
    }
}

macro_rules! numbered_fields {
    ($trait:ident, $method:ident, $type:ident $(.$fields:ident)?) => {
        impl ser::$trait for $type<'_> {
            type Ok = ();
            type Error = Error;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
                let step = Step::Numbered(self$(.$fields)?.open.count);
                self$(.$fields)?.field(step, value)
            }

            #[inline]
            fn end(self) -> Result<()> {
                self.close()
            }
        }
    };
}
numbered_fields!(SerializeTuple, serialize_element, Container);
numbered_fields!(SerializeTupleStruct, serialize_field, Container);
numbered_fields!(SerializeTupleVariant, serialize_field, Variant.fields);

macro_rules! named_fields {
    ($trait:ident, $type:ident $(.$fields:ident)?) => {
        impl ser::$trait for $type<'_> {
            type Ok = ();
            type Error = Error;

            #[inline]
            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<()> {
                self$(.$fields)?.named_field(name, value)
            }

            fn skip_field(&mut self, name: &'static str) -> Result<()> {
                self$(.$fields)?.skipped_field(name)
            }

            #[inline]
            fn end(self) -> Result<()> {
                self.close()
            }
        }
    };
}
named_fields!(SerializeStruct, Container);
named_fields!(SerializeStructVariant, Variant.fields);
