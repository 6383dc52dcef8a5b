//! Any text is an error, or a schema that a table can be opened with.
#![no_main]

use lazysimple_table::{Location, TableBuilder};
use lazysimple_thrift::{Error, Protocol, ThriftSchema};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // An include would open any path.
    if text.contains("include") {
        return;
    }
    match ThriftSchema::parse(text, "Tweet") {
        Err(Error::Idl { text, error, .. }) => assert!(text.get(error.span()).is_some(), "{error}"),
        Err(_) => {}
        Ok(schema) => {
            let table = TableBuilder::new(Location::from_reader(&b"\\N\n"[..], "text"));
            let table = schema.describe(table, Protocol::Binary, Vec::new()).unwrap().open();
            let _ = table.and_then(|table| table.read(None, None)).map(Iterator::count);
        }
    }
});
