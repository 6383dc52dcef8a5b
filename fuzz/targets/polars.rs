//! Whatever is read crosses to Polars and back as valid arrays.
#![no_main]

use lazysimple_fuzz::{COLUMNS, options};
use lazysimple_polars::LazySimpleScan;
use lazysimple_table::{Location, TableBuilder};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, text @ ..] = data else { return };
    let table =
        TableBuilder::new(Location::from_reader(std::io::Cursor::new(text.to_vec()), "text"))
            .with_schema(lazysimple::schema(COLUMNS[usize::from(choice % 8)]).unwrap())
            .with_options(options(1));
    if let Ok(frame) = LazySimpleScan::new(table).and_then(|scan| scan.read()) {
        for batch in
            lazysimple_polars::batches(&frame.slice(i64::from(choice / 128), usize::MAX >> 32))
                .unwrap()
        {
            batch
                .unwrap()
                .columns()
                .iter()
                .for_each(|column| column.to_data().validate_full().unwrap());
        }
    }
});
