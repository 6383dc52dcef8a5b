//! The JSON of `aws glue get-table` and `get-tables`.

use serde_json::Value;

use crate::engine::Engine;
use crate::error::{Result, SchemaError};
use crate::table::{
    Candidate, NESTED_KEY, SERDE_KEY, TableDefinition, VIEW, check_format, check_property,
    check_serde,
};
use crate::types::Column;

pub(crate) fn tables(text: &str) -> Result<Vec<Candidate>> {
    let json = text.trim_start_matches('\u{feff}');
    let root: Value = serde_json::from_str(json).map_err(|error| {
        let line_start: usize =
            json.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let at = text.floor_char_boundary(
            text.len() - json.len() + line_start + error.column().saturating_sub(1),
        );
        SchemaError::new(text, at..at, format!("this is not valid JSON: {error}"))
    })?;
    let tables = match (&root["TableList"], &root["Table"], &root["TableInput"]) {
        (Value::Array(tables), ..) => tables.iter().collect(),
        (_, table @ Value::Object(_), _) | (.., table @ Value::Object(_)) => vec![table],
        _ => vec![&root],
    };
    let candidate = |table: &Value| {
        let name: Vec<_> = ["DatabaseName", "Name"]
            .iter()
            .filter_map(|key| table[key].as_str().map(str::to_owned))
            .collect();
        let is_view = table["TableType"].as_str().is_some_and(|kind| kind.ends_with("_VIEW"));
        let table = match is_view {
            true => Err(SchemaError::new(text, 0..0, VIEW)),
            false => definition(text, table, name.clone()),
        };
        Candidate { table, name, is_view }
    };
    Ok(tables.into_iter().map(candidate).collect())
}

fn definition(text: &str, table: &Value, name: Vec<String>) -> Result<TableDefinition> {
    // Points at the first place where the JSON has this string.
    let error = |culprit: &str, message: String| {
        let quoted = Value::from(culprit).to_string();
        SchemaError::new(text, text.find(&quoted).map_or(0..0, |at| at..at + quoted.len()), message)
    };
    let columns = |list: &Value| -> Result<Vec<Column>> {
        let column = |column: &Value| {
            let (name, type_text) = (
                column["Name"].as_str().unwrap_or_default(),
                column["Type"].as_str().unwrap_or_default(),
            );
            if name.is_empty() {
                return Err(error(type_text, "a column has no name".to_owned()));
            }
            let data_type = crate::parse_type(type_text).map_err(|cause| {
                error(type_text, format!("in column {name:?}: {}", cause.message()))
            })?;
            let comment =
                column["Comment"].as_str().filter(|comment| !comment.is_empty()).map(str::to_owned);
            Ok(Column { name: name.to_owned(), data_type, comment })
        };
        list.as_array().into_iter().flatten().map(column).collect()
    };
    let storage = &table["StorageDescriptor"];
    let mut definition = TableDefinition {
        name,
        comment: table["Description"].as_str().map(str::to_owned),
        columns: columns(&storage["Columns"])?,
        partition_keys: columns(&table["PartitionKeys"])?,
        location: storage["Location"]
            .as_str()
            .filter(|location| !location.is_empty())
            .map(str::to_owned),
        engine: Some(Engine::Athena),
        ..TableDefinition::default()
    };
    if let Some(format) = storage["InputFormat"].as_str() {
        check_format(format).map_err(|message| error(format, message))?;
    }
    for parameters in
        [&storage["SerdeInfo"]["Parameters"], &storage["Parameters"], &table["Parameters"]]
    {
        for (key, value) in parameters.as_object().into_iter().flatten() {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            check_property(key, &value).map_err(|message| error(key, message))?;
            definition.properties.insert(key.clone(), value);
        }
    }
    if let Some(class) = storage["SerdeInfo"]["SerializationLibrary"].as_str() {
        let serde = check_serde(class).map_err(|message| error(class, message))?;
        definition.properties.extend(serde.map(|class| (SERDE_KEY.to_owned(), class.to_owned())));
    }
    if definition.columns.is_empty() {
        return Err(error(
            "StorageDescriptor",
            "this is not a Glue table with columns in its StorageDescriptor".to_owned(),
        ));
    }
    if let Some(key) = definition.partition_keys.iter().find(|key| !key.data_type.is_primitive()) {
        return Err(error(&key.name, NESTED_KEY.to_owned()));
    }
    let mut names = crate::parse::Names::default();
    match definition
        .columns
        .iter()
        .chain(&definition.partition_keys)
        .find(|column| !names.insert(&column.name))
    {
        Some(column) => {
            Err(error(&column.name, format!("the name {:?} is used twice", column.name)))
        }
        None => Ok(definition),
    }
}
