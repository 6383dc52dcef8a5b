//! Any text gives values or an error, and what strict mode writes reads back the same.
#![no_main]

use std::collections::BTreeMap;
use std::fmt::Debug;

use lazysimple::{Decoder, Encoder};
use lazysimple_fuzz::options;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Choice {
    Nothing,
    Number(Option<i16>),
    Pair { left: String, right: Option<Vec<bool>> },
}

fn check<T: Serialize + DeserializeOwned + Debug>(text: &[u8], bits: u16) {
    let _ = options(bits).from_slice::<T>(text).map_err(|error| error.to_string());
    let rows: Vec<T> =
        Decoder::new(text).with_options(options(bits)).rows().map_while(Result::ok).collect();
    let mut encoder = Encoder::new(Vec::new()).with_options(options(bits & !1));
    let kept: Vec<_> = rows.iter().filter(|row| encoder.encode(row).is_ok()).collect();
    let Ok(written) = encoder.finish() else { return };
    let again = Decoder::new(&written[..]).with_options(options(bits & !1)).rows::<T>();
    assert_eq!(format!("{:?}", again.map(Result::unwrap).collect::<Vec<_>>()), format!("{kept:?}"));
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, low, high, text @ ..] = data else { return };
    let bits = u16::from_le_bytes([*low, *high]);
    match choice % 4 {
        0 => check::<(Option<i64>, Option<f64>, Option<String>, u8)>(text, bits),
        1 => {
            check::<(BTreeMap<i32, Option<Vec<String>>>, Option<serde_bytes::ByteBuf>)>(text, bits)
        }
        2 => check::<(Vec<Choice>, Option<char>)>(text, bits),
        _ => check::<Option<String>>(text, bits),
    }
});
