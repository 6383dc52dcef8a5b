//! Any bytes give valid arrays or an error, and the records that we write read back the same.
#![no_main]

use std::io::Cursor;
use std::sync::LazyLock;

use lazysimple_table::RecordFormat;
use lazysimple_thrift::{Protocol, Records, ThriftSchema};

const IDL: &str = "enum E {A, B} union U {1: bool a; 2: list<U2> b} struct U2 {1: required i16 n; 2: uuid u}
    struct R {1: i64 a = 5; 2: string b; 3: map<E, set<double>> c; 4: U d; 5: binary e; 6: list<bool> f; 7: i8 g}";

static RECORDS: LazyLock<[Records; 2]> = LazyLock::new(|| {
    [Protocol::Binary, Protocol::Compact]
        .map(|protocol| Records::new(&ThriftSchema::parse(IDL, "R").unwrap(), protocol))
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, bytes @ ..] = data else { return };
    let records = &RECORDS[usize::from(choice % 2)];
    if let Some(Ok(batch)) = records.read(Box::new(Cursor::new(bytes.to_vec()))).next() {
        batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
        let mut written = Vec::new();
        records.write(&batch, 0, &mut written).unwrap();
        assert_eq!(records.read(Box::new(Cursor::new(written))).next().unwrap().unwrap(), batch);
    }
});
