//! Any text is a definition or an error inside the text, and the DDL that we print reads back.
#![no_main]

use lazysimple_schema::{Storage, TableDefinition};

libfuzzer_sys::fuzz_target!(|text: &str| {
    match TableDefinition::parse_or_columns(text, None) {
        Err(error) => assert!(text.get(error.span()).is_some(), "{error}"),
        Ok(table) if lazysimple::Options::from_properties(&table.properties).is_ok() => {
            let ddl = table.to_ddl(Storage::Text);
            assert!(!ddl.contains(|c: char| c.is_control() && c != '\n'), "{ddl:?}");
            let again = TableDefinition::parse(&ddl, None)
                .unwrap_or_else(|error| panic!("{error} in {ddl}"));
            assert_eq!(ddl.matches(';').count(), 1, "{ddl:?}");
            assert_eq!(again.columns.len(), table.columns.len());
        }
        Ok(_) => {}
    }
});
