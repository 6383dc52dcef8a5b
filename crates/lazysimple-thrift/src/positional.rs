//! Judges changes to a Hive definition. Text has no names or ids, so only appending is safe.

use std::collections::BTreeSet;

use lazysimple::Options;
use lazysimple_schema::{Column, HiveType, TableDefinition};

use crate::diff::{Change, Changes};

/// The changes in a history of definitions, oldest first.
pub fn diff_definitions(history: &[TableDefinition]) -> lazysimple::Result<Vec<Change>> {
    let mut changes = Changes::default();
    for pair in history.windows(2) {
        let (old, new) = (&pair[0], &pair[1]);
        let properties = |table: &TableDefinition| {
            Options::from_properties(&table.properties).map(|options| options.properties())
        };
        let (old_format, new_format) = (properties(old)?, properties(new)?);
        changes.version += 1;
        let takes_rest = old_format.contains_key("serialization.last.column.takes.rest");
        columns(&old.columns, &new.columns, "", takes_rest, &mut changes);
        for key in old_format.keys().chain(new_format.keys()).collect::<BTreeSet<_>>() {
            if old_format.get(key) != new_format.get(key) {
                changes.add(true, key, "changed, and so does what old files mean".to_owned());
            }
        }
        let keys = |table: &TableDefinition| {
            table
                .partition_keys
                .iter()
                .map(|key| format!("{} {}", key.name.to_lowercase(), key.data_type))
                .collect::<Vec<_>>()
        };
        if keys(old) != keys(new) {
            changes.add(
                true,
                "partition keys",
                format!("changed from {:?} to {:?}", keys(old), keys(new)),
            );
        }
    }
    Ok(changes.all)
}

fn columns(old: &[Column], new: &[Column], path: &str, takes_rest: bool, changes: &mut Changes) {
    let inner = |column: &Column| format!("{path}.{}", column.name);
    for (old, new) in old.iter().zip(new) {
        if old.name.to_lowercase() == new.name.to_lowercase() {
            types(&old.data_type, &new.data_type, &inner(new), takes_rest, changes);
        } else {
            changes.add(true, &inner(new), format!("stands where old files have {}", old.name));
        }
    }
    for removed in old.iter().skip(new.len()) {
        changes.add(
            true,
            &inner(removed),
            "old files have a field at this place, and the new schema has none".to_owned(),
        );
    }
    for added in new.iter().skip(old.len()) {
        let message =
            if takes_rest { "would take part of the last field of old files" } else { "appended" };
        changes.add(takes_rest, &inner(added), message.to_owned());
    }
}

fn types(old: &HiveType, new: &HiveType, path: &str, takes_rest: bool, changes: &mut Changes) {
    match (old, new) {
        (HiveType::Array(old), HiveType::Array(new)) => {
            types(old, new, &format!("{path}[]"), takes_rest, changes)
        }
        (HiveType::Map(old_key, old), HiveType::Map(new_key, new)) if old_key == new_key => {
            types(old, new, &format!("{path}.value"), takes_rest, changes);
        }
        (HiveType::Struct(old), HiveType::Struct(new)) => {
            columns(old, new, path, takes_rest, changes)
        }
        (HiveType::Union(old), HiveType::Union(new)) => {
            columns(&Column::of_union(old), &Column::of_union(new), path, takes_rest, changes);
        }
        _ if old == new => {}
        _ => changes.add(true, path, format!("its type changed from {old} to {new}")),
    }
}
