//! Turns a field's default into its bytes in the binary protocol, which the record decoder reads.

use std::error::Error;

use thrift::protocol::{
    TBinaryOutputProtocol, TFieldIdentifier, TListIdentifier, TMapIdentifier, TOutputProtocol,
};

use super::parse::Constant;
use super::resolve::{Budget, File};
use crate::types::Type;

/// The bytes, or why the value is not one of `kind`.
pub(super) fn encode(
    file: &File,
    value: &Constant,
    kind: &Type,
    budget: &Budget,
) -> Result<Vec<u8>, String> {
    let mut encoder = Encoder { out: TBinaryOutputProtocol::new(Vec::new(), true), budget };
    let checked = encoder
        .write(file, value, kind, 0)
        .and_then(|()| Ok(crate::records::default_array(kind, &encoder.out.transport).map(drop)?));
    checked
        .map(|()| encoder.out.transport)
        .map_err(|why| format!("this default is not a valid {kind}: {why}"))
}

struct Encoder<'a> {
    out: TBinaryOutputProtocol<Vec<u8>>,
    budget: &'a Budget,
}

impl Encoder<'_> {
    fn write(
        &mut self,
        file: &File,
        value: &Constant,
        kind: &Type,
        depth: usize,
    ) -> Result<(), Box<dyn Error>> {
        self.budget.spend(
            if let Constant::String(text) = value { 1 + text.len() / 64 } else { 1 },
            depth,
        )?;
        let (out, depth) = (&mut self.out, depth + 1);
        match (value, kind) {
            (Constant::Name(name), _) => {
                let (owner, local) = file.scope(name);
                match (owner.document.constants.get(local), kind) {
                    (Some(value), _) => self.write(owner, value, kind, depth)?,
                    (None, Type::Enum(values)) => {
                        let number =
                            name.rsplit('.').next().and_then(|name| values.number_of(name));
                        out.write_i32(number.ok_or_else(|| format!("it has no {name}"))?)?;
                    }
                    (None, _) => return Err(format!("there is no constant {name}").into()),
                }
            }
            (Constant::Integer(number), Type::Bool) => out.write_bool(*number != 0)?,
            (Constant::Integer(number), Type::I8) => out.write_i8((*number).try_into()?)?,
            (Constant::Integer(number), Type::I16) => out.write_i16((*number).try_into()?)?,
            (Constant::Integer(number), Type::I32 | Type::Enum(_)) => {
                out.write_i32((*number).try_into()?)?
            }
            (Constant::Integer(number), Type::I64) => out.write_i64(*number)?,
            (Constant::Integer(number), Type::Double) => out.write_double(*number as f64)?,
            (Constant::Double(number), Type::Double) => out.write_double(*number)?,
            (Constant::String(text), Type::String | Type::Binary) => out.write_string(text)?,
            (Constant::String(text), Type::Uuid) => {
                out.write_uuid(&text.parse().map_err(|_| "it is no UUID")?)?
            }
            // A set's header has the same bytes as a list's.
            (Constant::List(items), Type::List(item) | Type::Set(item)) => {
                out.write_list_begin(&TListIdentifier::new(item.wire(), items.len().try_into()?))?;
                items.iter().try_for_each(|value| self.write(file, value, item, depth))?;
            }
            (Constant::Map(none), Type::List(_) | Type::Set(_)) if none.is_empty() => {
                self.write(file, &Constant::List(Vec::new()), kind, depth)?;
            }
            (Constant::Map(entries), Type::Map(key_kind, value_kind)) => {
                out.write_map_begin(&TMapIdentifier::new(
                    key_kind.wire(),
                    value_kind.wire(),
                    entries.len().try_into()?,
                ))?;
                for (key, value) in entries {
                    self.write(file, key, key_kind, depth)?;
                    self.write(file, value, value_kind, depth)?;
                }
            }
            (Constant::Map(entries), Type::Struct(own)) => {
                for (key, value) in entries {
                    let (Constant::String(name) | Constant::Name(name)) = key else {
                        return Err("its keys must be the names of fields".into());
                    };
                    let field = own.fields.iter().find(|field| field.name == *name);
                    let field = field.ok_or_else(|| format!("it has no field {name:?}"))?;
                    self.out.write_field_begin(&TFieldIdentifier {
                        name: None,
                        field_type: field.kind.wire(),
                        id: Some(field.id),
                    })?;
                    self.write(file, value, &field.kind, depth)?;
                }
                self.out.write_field_stop()?;
            }
            _ => return Err("a value in it has another type".into()),
        }
        Ok(())
    }
}
